; Definitions
(namespace_declaration name: _ @name) @definition.module
(file_scoped_namespace_declaration name: _ @name ";" @body) @to_end @definition.module
(class_declaration|record_declaration name: _ @name "partial"? @partial
  (parameter_list (parameter)* @parameter)?) @definition.class
(struct_declaration name: _ @name "partial"? @partial
  (parameter_list (parameter)* @parameter)?) @definition.struct
(interface_declaration name: _ @name "partial"? @partial) @definition.interface
(enum_declaration name: _ @name) @definition.enum
(enum_member_declaration name: _ @name) @definition.variant
(delegate_declaration name: _ @name type: _ @type parameters: (_ (parameter)* @parameter)) @record @definition.type
(method_declaration name: _ @name returns: _ @type (explicit_interface_specifier)? @hidden
  parameters: (_ [(parameter) (identifier ^(_ "params"))]* @parameter)
  body: (arrow_expression_clause)? @value) @definition.method
(local_function_statement name: _ @name type: _ @type
  parameters: (_ (parameter)* @parameter)) @definition.function
(constructor_declaration name: _ @name "static"? @hidden (constructor_initializer)? @body
  parameters: (_ [(parameter) (identifier ^(_ "params"))]* @parameter)) @definition.constructor
(destructor_declaration name: _ @name) @hidden @definition.method
(operator_declaration operator: ["+" "-" "*" "/" "%" "==" "!=" "<" ">" "<=" ">=" "&" "|" "^" "!" "~" "++" "--" "<<" ">>" "true" "false"] @name
  type: _ @type parameters: (_ (parameter)* @parameter)) @definition.method
(conversion_operator_declaration "operator" @name type: _ @type
  parameters: (_ (parameter)* @parameter)) @definition.method
(property_declaration|event_declaration name: _ @name type: _ @type (explicit_interface_specifier)? @hidden
  [(accessor_list) (arrow_expression_clause)]? @body value: _? @value) @definition.property
(indexer_declaration "this" @name type: _ @type parameters: (_ (parameter)* @parameter)
  [(accessor_list) (arrow_expression_clause)]? @body) @definition.property
(parameter ^(_ ^(record_declaration)) name: _ @name type: _ @type) @of_this @definition.property
(variable_declarator name: _ @name _? @value @body
  ^(_ type: _ @type ^(field_declaration "const") @span)) @definition.constant
(variable_declarator name: _ @name _? @value @body
  ^(_ type: _ @type ^(field_declaration|event_field_declaration) @span)) @definition.field
(base_list !^(enum_declaration)
  [(primary_constructor_base_type type: _ @base) (identifier|generic_name|qualified_name) @base]*) @bases
(type_parameter name: _ @name) @type_parameter
(type_parameter_constraints_clause (identifier) @name (type_parameter_constraint type: _ @bound)*) @type_parameter
(return_statement _ @value) @return

; Imports
(using_directive name: _ @alias _ @path "global"? @exported) @import
(using_directive _ @path "global"? @exported) @wildcard @import

; Locals
(block|for_statement|foreach_statement|using_statement|catch_clause|switch_section|switch_expression_arm) @scope
(variable_declarator name: _ @pattern _? @value ^(_ type: _ @type)) @bind
(foreach_statement type: _? @type left: _ @pattern right: _ @iterated) @bind
(from_clause|join_clause name: _ @pattern _ @iterated) @bind
(let_clause name: _ @pattern _ @value) @bind
(var_pattern name: _ @pattern) @bind
(parenthesized_variable_designation name: _+ @pattern) @bind
(declaration_expression|declaration_pattern|catch_declaration|recursive_pattern name: _ @pattern type: _? @type) @bind
(parameter name: _ @pattern type: _? @type "="? @optional "this"? @extension "params"? @variadic) @parameter
(identifier ^(parameter_list type: _ @type)) @pattern @variadic @parameter
(identifier|implicit_parameter) @pattern.name

; Expressions and types
(identifier) @identifier
(predefined_type) @global
(member_access_expression expression: [(_) "this" "base"] @object
  name: [(generic_name (identifier) @name (type_argument_list _* @type_argument)) _ @name]) @member
(member_binding_expression ^[(conditional_access_expression condition: _ @object)
    (_ ^(conditional_access_expression condition: _ @object))
    (_ ^(_ ^(conditional_access_expression condition: _ @object)))
    (_ ^(_ ^(_ ^(conditional_access_expression condition: _ @object))))]
  name: [(generic_name (identifier) @name (type_argument_list _* @type_argument)) _ @name]) @member
(conditional_access_expression condition: _ _ @value) @inner
(qualified_name qualifier: _ @qualifier
  name: [(generic_name (identifier) @name (type_argument_list _* @type_argument)) _ @name]) @member
(alias_qualified_name name: _ @value) @inner
(generic_name (identifier) @callee (type_argument_list _* @type_argument)) @generic
(invocation_expression function: _ @callee arguments: (_ _* @argument)) @call
(object_creation_expression type: _ @type arguments: (_ _* @argument)?) @new
(implicit_object_creation_expression (argument_list _* @argument)) @new
(constructor_initializer ["this" "base"] @callee (argument_list _* @argument)) @call
(assignment_expression ^(initializer_expression ^(object_creation_expression type: _ @qualifier))
  left: (identifier) @name) @member
(argument name: _ @name [(_) "this"] @value) @named
(argument [(_) "this"] @value) @inner
(lambda_expression parameters: [(implicit_parameter) @parameter (parameter_list _* @parameter)] body: _ @value) @lambda
(anonymous_method_expression parameters: (_ _* @parameter)?) @lambda
(cast_expression|default_expression|array_creation_expression|declaration_expression type: _ @type) @cast
(as_expression right: _ @type) @cast
(nullable_type|ref_type|scoped_type|tuple_element type: _ @type) @inner
(parenthesized_expression|await_expression|postfix_unary_expression|prefix_unary_expression _ @value) @inner
(arrow_expression_clause|checked_expression|ref_expression|with_expression _ @value) @inner
(conditional_expression consequence: _ @item alternative: _ @item) @either
(switch_expression (switch_expression_arm)* @item) @either
(switch_expression_arm _* @item) @last
(binary_expression operator: ["??" "+"] left: _ @item right: _ @item) @either
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"]) @literal.bool
(element_access_expression expression: _ @value) @element
(array_type type: _ @item) @collection
(implicit_array_creation_expression (_ _? @item)) @collection
(tuple_type|tuple_expression _* @item) @tuple
(string_literal|verbatim_string_literal|raw_string_literal|interpolated_string_expression) @literal.string
(integer_literal) @literal.int
(real_literal) @literal.double
(character_literal) @literal.char
(boolean_literal|is_pattern_expression|is_expression) @literal.bool
(typeof_expression) @literal.Type
(anonymous_object_creation_expression) @literal.anonymous
(null_literal) @null
