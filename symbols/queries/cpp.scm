; What C++ adds to C's queries, which follow these.

; Definitions
(namespace_definition name: _ @name) @definition.module
(class_specifier name: [(type_identifier) @name (template_type name: _ @name)
  (qualified_identifier scope: _ @owner name: _ @name)] body: _) @definition.class
(struct_specifier name: [(template_type name: _ @name) (qualified_identifier scope: _ @owner name: _ @name)]
  body: _) @definition.struct
(enum_specifier ["class" "struct"] name: _ @name body: _) @definition.enum
(enumerator name: _ @name ^(_ ^(enum_specifier ["class" "struct"]))) @definition.variant
(alias_declaration name: _ @name type: _ @type) @definition.type
(concept_definition name: _ @name) @definition.interface
(function_definition !type: _ (field_initializer_list)? @body declarator: (function_declarator
  declarator: >(qualified_identifier scope: _ @owner name: (identifier) @name)
  parameters: (_ [(_) "..."]* @parameter))) @definition.constructor
(function_definition !type: _ (field_initializer_list)? @body
  ^[(field_declaration_list) (template_declaration ^(field_declaration_list))]
  declarator: (function_declarator declarator: (identifier) @name parameters: (_ [(_) "..."]* @parameter))) @definition.constructor
(declaration !type: _ ^[(field_declaration_list) (template_declaration ^(field_declaration_list))]
  declarator: (function_declarator declarator: (identifier) @name
    parameters: (_ [(_) "..."]* @parameter))) @declaration @definition.constructor
(function_definition type: _? @type declarator: >(function_declarator
  declarator: >[(qualified_identifier scope: _ @owner name: (identifier|destructor_name|operator_name) @name)
    (field_identifier|destructor_name|operator_name) @name (template_function name: _ @name)]
  parameters: (_ [(_) "..."]* @parameter))) @definition.function
(friend_declaration !(function_definition)) @skip
(field_declaration|declaration type: _? @type declarator: >(function_declarator
  declarator: (field_identifier|destructor_name|operator_name) @name
  parameters: (_ [(_) "..."]* @parameter))) @declaration @definition.function
(base_class_clause (type_identifier|qualified_identifier|template_type)* @base) @bases
; A template's parameters come before its definition, so they are taken at its parameters or body.
(parameter_list ^(_ ^(_ ^(template_declaration parameters: (_ (type_parameter_declaration _ @name)))))) @type_parameter
(field_declaration_list ^(_ ^(template_declaration parameters: (_ (type_parameter_declaration _ @name))))) @type_parameter
(template_parameter_list) @skip
(return_statement _ @value) @return

; Imports
(using_declaration "namespace" _ @path) @wildcard @import
(using_declaration !^(field_declaration_list) _ @path) @import
(namespace_alias_definition name: _ @alias _ @path) @import

; Locals
(for_range_loop|if_statement|while_statement|catch_clause) @scope
(for_range_loop type: _ @type declarator: >(identifier) @pattern right: _ @iterated) @bind
(parameter_declaration ^(_ ^(catch_clause)) type: _ @type declarator: >(identifier) @pattern) @bind
(structured_binding_declarator _+ @pattern) @bind
; In a function, `Lock lock(mutex);` makes an object, though it could be read as a prototype.
(declaration ^(compound_statement) type: _ @type declarator: (function_declarator declarator: (identifier) @pattern)) @bind
(declaration ^(compound_statement) type: (type_identifier|qualified_identifier|template_type) @type
  declarator: (function_declarator parameters: (_ _* @argument))) @new
(optional_parameter_declaration type: _ @type declarator: >(identifier)? @pattern) @optional @parameter
(variadic_parameter_declaration declarator: >(identifier)? @pattern) @variadic @parameter

; Expressions and types
(this) @this
(primitive_type) @global
; `a::b::c` nests to the right, so `b` looks up for what qualifies it.
(namespace_identifier ^(qualified_identifier ^(qualified_identifier scope: _ @qualifier))) @name @member
(namespace_identifier) @global
(qualified_identifier name: (qualified_identifier) @value) @inner
(qualified_identifier scope: _ @qualifier
  name: [(template_type|template_function name: _ @name arguments: (_ _* @type_argument)) _ @name]) @member
(qualified_identifier name: _ @value) @inner
(template_type|template_function name: _ @callee arguments: (_ _* @type_argument)) @generic
(class_specifier name: _ @type) @inner
(dependent_type _ @type) @inner
(field_expression argument: _ @object field: >(template_method name: _ @name arguments: (_ _* @type_argument))) @member
(field_initializer (field_identifier) @callee (argument_list _* @argument)) @call
(field_identifier ^(field_initializer)) @global
(call_expression function: >(template_function name: ["make_unique" "make_shared"] arguments: (_ _ @type))
  arguments: (_ _* @argument)) @new
(call_expression function: (template_function name: ["static_cast" "dynamic_cast" "reinterpret_cast" "const_cast"]
  arguments: (_ _ @type))) @cast
(new_expression type: _ @type arguments: (_ _* @argument)?) @new
(argument_list|initializer_list ^(init_declarator !"="
  ^(declaration type: (type_identifier|qualified_identifier|template_type) @type)) _* @argument) @new
(compound_literal_expression type: (type_identifier|qualified_identifier|template_type) @type value: (_ _* @argument)) @new
(lambda_expression declarator: (_ parameters: (_ _* @parameter))?) @lambda
(subscript_expression argument: _ @value) @element
(number_literal) @literal.int
(true|false) @literal.bool
