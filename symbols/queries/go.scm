; Definitions
(function_declaration name: _ @name parameters: (_ _* @parameter) result: _? @type) @definition.function
(method_declaration receiver: (_ (_ name: _? @receiver type: _ @owner)) @group name: _ @name
  parameters: (_ _* @parameter) result: _? @type) @definition.method
(method_elem name: _ @name parameters: (_ _* @parameter) result: _? @type) @definition.method
(type_spec name: _ @name type: (struct_type (_) @body)) @definition.struct
(type_spec name: _ @name type: (interface_type "{" @body)) @definition.interface
(type_spec name: _ @name type: _ @type) @record @definition.type
(type_alias name: _ @name type: _ @type) @definition.type
(type_elem ^(interface_type ^(type_spec)) _ @base) @bases
(field_declaration !name: _ type: _ @base ^(_ ^(_ ^(type_spec)))) @bases
(field_declaration !name: _ ^(_ ^(_ ^(type_spec)))
  type: [(type_identifier) @name (qualified_type name: _ @name) (generic_type type: _ @name)] @type) @definition.field
(field_declaration name: _+ @name type: _ @type ^(_ ^(_ ^(type_spec)))) @definition.field
(const_spec name: _+ @name type: _? @type value: _? @value) @definition.constant
(var_spec name: _+ @name type: _? @type value: _? @value @body) @definition.variable
(type_parameter_declaration name: _ @name type: (_ _* @bound)) @type_parameter

; Imports
(import_spec name: (dot) path: _ @module) @wildcard @import
(import_spec name: _? @alias path: _ @module) @import

; Locals
(block|if_statement|for_statement|expression_switch_statement|type_switch_statement) @scope
(expression_case|type_case|default_case|communication_case) @scope
(short_var_declaration|receive_statement left: _ @pattern right: _ @value) @bind
(var_spec name: _+ @pattern type: _? @type value: _? @value) @bind
(range_clause left: _ @pattern right: _ @iterated) @bind
(range_clause left: (_ _ @pattern _)) @bind
(type_case ^(_ alias: _ @pattern) type: _ @type) @bind
(default_case ^(type_switch_statement alias: _ @pattern value: _ @value)) @bind
(parameter_declaration name: _+ @pattern type: _ @type) @bind
(parameter_declaration name: _* @pattern type: _ @type) @parameter
(variadic_parameter_declaration name: _? @pattern type: _ @type @item) @variadic @parameter
(identifier) @pattern.name
(expression_list ^(range_clause) _ _ @item) @pattern.inner
(expression_list _+ @item) @pattern.tuple

; Expressions and types
(identifier|type_identifier|package_identifier) @identifier
(package_clause) @skip
(selector_expression operand: _ @object field: _ @name) @member
(qualified_type package: _ @qualifier name: _ @name) @member
(call_expression function: _ @callee type_arguments: (_ _* @type_argument)?
  arguments: (_ _* @argument)) @call
(composite_literal type: (slice_type|array_type|map_type|implicit_length_array_type|struct_type) @type) @cast
(composite_literal type: _ @type) @new
(keyed_element key: (_ (identifier) @name) ^(_ ^(composite_literal type: (type_identifier|qualified_type) @qualifier))) @member
(generic_type type: _ @callee type_arguments: (_ _* @type_argument)) @generic
(func_literal|function_type parameters: (_ _* @parameter) result: _? @type) @lambda
(type_assertion_expression|type_conversion_expression type: _ @type) @cast
(unary_expression operator: "<-" operand: _ @value) @element
(unary_expression|slice_expression operand: _ @value) @inner
(pointer_type|parenthesized_type|parenthesized_expression|type_elem _ @value) @inner
(parameter_declaration type: _ @type) @inner
(index_expression operand: _ @value) @element
(expression_list|parameter_list _* @item) @tuple
(slice_type|array_type|implicit_length_array_type element: _ @item) @collection
(struct_type !^(type_spec) (_ (field_declaration name: _+ @name type: _ @type)*)) @fields
(map_type|channel_type value: _ @item) @collection
(interpreted_string_literal|raw_string_literal) @literal.string
(nil) @null
