; C++ uses these too, after its own.

; Definitions. What is `static inline` is usually in a header, so other files see it.
(function_definition type: _? @type
  (storage_class_specifier "static" !^(_ (storage_class_specifier "inline")) !^(_ ^(field_declaration_list)))? @private
  declarator: >(function_declarator declarator: >(identifier) @name parameters: (_ [(_) "..."]* @parameter))) @definition.function
(declaration type: _ @type (storage_class_specifier "static" !^(_ (storage_class_specifier "inline")))? @private
  declarator: >(function_declarator declarator: (identifier) @name parameters: (_ [(_) "..."]* @parameter))) @declaration @definition.function
(declaration type: _ @type (storage_class_specifier ["static" @private "extern" @declaration])?
  declarator: >(identifier)+ @name declarator: (init_declarator value: _ @body)?) @definition.variable
(preproc_function_def name: _ @name parameters: (_ [(identifier) "..."]* @parameter) @group value: _? @body) @definition.macro
(preproc_def name: _ @name value: _) @definition.constant
(struct_specifier|union_specifier name: (type_identifier) @name body: _) @definition.struct
(struct_specifier|union_specifier body: _ ^(type_definition declarator: >(type_identifier) @name) @span) @definition.struct
(field_declaration type: (struct_specifier|union_specifier !name: _ body: _ @body)
  declarator: >(field_identifier) @name) @record @definition.field
(field_declaration type: _ @type declarator: >(field_identifier)+ @name) @definition.field
; These are defined at their names, so that the enumerators and the struct are not inside them.
(type_identifier ^(enum_specifier body: _ @body) @span) @name @definition.enum
(type_identifier ^(type_definition type: (_ body: _ @body) @type) @span) @name @definition.type
; `typedef struct a a;` stands in for the struct, as a prototype does for a function.
(type_definition type: [(struct_specifier|union_specifier !body: _) @declaration (_ !body: _)] @type
  declarator: >(type_identifier)+ @name) @definition.type
(enumerator name: _ @name) @definition.constant

; Imports
(preproc_include path: (string_literal|system_lib_string) @module) @wildcard @import

; Locals
(compound_statement|for_statement) @scope
(declaration type: _ @type declarator: >(identifier)+ @pattern declarator: (init_declarator value: _ @value)?) @bind
(parameter_declaration type: "void" !declarator: _) @group @parameter
(parameter_declaration type: _ @type declarator: >(identifier)? @pattern) @parameter
(identifier) @pattern.name

; Expressions and types. A pointer or an array stands for what it holds.
(identifier|type_identifier) @identifier
(struct_specifier|union_specifier|enum_specifier name: _ @type) @inner
(type_descriptor type: _ @type) @inner
(field_expression argument: _ @object field: _ @name) @member
(field_designator (field_identifier) @name
  ^(_ ^(_ ^[(init_declarator ^(declaration type: _ @qualifier)) (compound_literal_expression type: _ @qualifier)]))) @member
(call_expression function: _ @callee arguments: (_ _* @argument)) @call
(cast_expression|compound_literal_expression type: _ @type) @cast
(pointer_expression|subscript_expression argument: _ @value) @inner
(parenthesized_expression _ @value) @inner
(conditional_expression consequence: _ @item alternative: _ @item) @either
(preproc_arg ^(preproc_function_def)) @unparsed
(null) @null
(preproc_def|preproc_params|attribute_specifier|attribute_declaration) @skip
