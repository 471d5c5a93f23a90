; Imports and exports
(import_statement source: _ @module (import_clause _* @item)?) @group @import
(import_statement (import_require_clause (identifier) @alias source: _ @module)) @import
(named_imports|export_clause _* @item) @group @import
(namespace_import|namespace_export _ @alias) @import
(import_specifier|export_specifier name: _ @path alias: _? @alias) @import
(identifier ^(import_clause)) @alias @default @import
(export_statement source: _? @module (export_clause|namespace_export) @item) @exported @group @import
(export_statement source: _ @module) @exported @wildcard @import
(export_statement value: (identifier) @path) @exported @default @import
(variable_declarator name: (identifier) @alias
  value: (call_expression function: "require" arguments: (_ (string) @module))) @import
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern)* @item)
  value: (call_expression function: "require" arguments: (_ (string) @module))) @group @import
(assignment_expression left: "module.exports" right: (identifier) @path) @exported @default @import

; Definitions
(function_declaration|generator_function_declaration name: _ @name parameters: (_ _* @parameter)
  return_type: _? @type ^(export_statement "default"? @default)? @exported) @definition.function
(function_signature name: _ @name parameters: (_ _* @parameter) return_type: _? @type
  ^(export_statement)? @exported) @declaration @definition.function
(class_declaration|abstract_class_declaration|class name: _ @name
  ^(export_statement "default"? @default)? @exported) @definition.class
(interface_declaration name: _ @name ^(export_statement)? @exported) @definition.interface
(enum_declaration name: _ @name ^(export_statement)? @exported) @definition.enum
(enum_assignment name: _ @name) @definition.variant
(property_identifier ^(enum_body)) @name @definition.variant
(type_alias_declaration name: _ @name value: [(object_type) @body (intersection_type (object_type)) @type]
  ^(export_statement)? @exported) @record @definition.type
(type_alias_declaration name: _ @name value: _ @type ^(export_statement)? @exported) @definition.type
(internal_module|module name: _ @name ^(export_statement)? @exported) @definition.module
(method_definition ["get" "set"] !name: ["get" "set"] name: _ @name
  parameters: (_ _* @parameter) return_type: _? @type) @definition.property
(method_definition name: _ @name parameters: (_ _* @parameter) return_type: _? @type) @definition.method
(method_signature|abstract_method_signature name: _ @name parameters: (_ _* @parameter) return_type: _? @type
  ^[(class_body) @declaration (interface_body)
    (object_type ^[(type_alias_declaration) (intersection_type ^(type_alias_declaration))])]) @definition.method
(property_signature name: _ @name type: _? @type
  ^[(interface_body)
    (object_type ^[(type_alias_declaration) (intersection_type ^(type_alias_declaration))])]) @definition.field
(public_field_definition name: _ @name value: (arrow_function|function_expression
  parameters: (_ _* @parameter)? parameter: _? @parameter return_type: _? @type body: _ @body @value)) @definition.method
(public_field_definition name: _ @name type: _? @type value: _? @value @body) @definition.field
(required_parameter|optional_parameter [(accessibility_modifier) "readonly"]
  pattern: _ @name type: _? @type) @of_this @definition.field
(assignment_expression left: (member_expression object: (this) property: _ @name)
  right: _ @value @body) @of_this @definition.field
(variable_declarator name: (identifier) @name ^(_ ^(export_statement))? @exported
  value: (arrow_function|function_expression|generator_function
    parameters: (_ _* @parameter)? parameter: _? @parameter return_type: _? @type body: _ @body @value)) @definition.function
(variable_declarator name: (identifier) @name !type: _ ^(_ ^(export_statement))? @exported
  value: [(object) (as_expression|satisfies_expression (object))] @body) @record @definition.variable
(variable_declarator name: (identifier) @name type: _? @type value: _? @value @body
  ^(_ ^(export_statement))? @exported) @definition.variable
(spread_element ^(object ^(variable_declarator|as_expression|satisfies_expression)) _ @value) @include
(shorthand_property_identifier ^(object ^(variable_declarator|as_expression|satisfies_expression))) @name @include
(pair key: (property_identifier) @name value: (identifier|member_expression|new_expression) @value
  ^(object ^(variable_declarator|as_expression|satisfies_expression))) @include
(pair key: (property_identifier) @name @outermost
  ^(object ^(variable_declarator|assignment_expression|as_expression|satisfies_expression))
  value: (arrow_function|function_expression
    parameters: (_ _* @parameter)? parameter: _? @parameter return_type: _? @type body: _ @body @value)) @definition.method
(assignment_expression left: (member_expression property: _ @name
    object: ["exports" "module.exports" (member_expression object: _ @owner property: "prototype")])
  right: (arrow_function|function_expression
    parameters: (_ _* @parameter)? parameter: _? @parameter body: _ @body @value)) @exported @definition.function
(assignment_expression left: (member_expression object: (identifier) @owner property: _ @name)
  right: (arrow_function|function_expression
    parameters: (_ _* @parameter)? parameter: _? @parameter body: _ @body @value)) @outermost @definition.function
(function_expression name: _ @name parameters: (_ _* @parameter)
  ^[(assignment_expression left: "module.exports") (export_statement)]) @default @definition.function
(extends_clause value: _ @callee type_arguments: (_ _* @type_argument)?) @generic
(class_heritage (extends_clause)? @base (implements_clause _* @interface)?) @bases
(extends_type_clause type: _* @base) @bases
(type_parameter name: _ @name constraint: (_ _ @bound)?) @type_parameter
(return_statement _ @value) @return

; Locals
(statement_block !^(internal_module|module)) @scope
(for_statement|for_in_statement|catch_clause) @scope
(variable_declarator name: _ @pattern type: _? @type value: _? @value) @bind
(assignment_expression left: (identifier) @pattern right: _ @value) @assign
(for_in_statement left: _ @pattern right: _ @iterated) @bind
(catch_clause parameter: _ @pattern) @bind
(if_statement condition: (_ (binary_expression operator: "instanceof" left: (identifier) @pattern right: _ @type))) @assign
(required_parameter pattern: (this)) @group @parameter
(required_parameter pattern: (rest_pattern _ @pattern) type: _? @type) @variadic @parameter
(required_parameter pattern: _ @pattern type: _? @type value: _? @optional) @parameter
(optional_parameter pattern: _ @pattern type: _? @type) @optional @parameter
(identifier) @pattern.name
(array_pattern _* @item) @pattern.tuple
(object_pattern|rest_pattern _* @item) @pattern.inner
(assignment_pattern|object_assignment_pattern left: _ @item) @pattern.inner
(shorthand_property_identifier_pattern) @pattern.field
(pair_pattern key: _ @name value: _ @item) @pattern.field

; Expressions and types
(identifier|type_identifier|shorthand_property_identifier) @identifier
(predefined_type) @global
(this|this_type) @this
(super) @super
(member_expression|nested_identifier object: _ @object property: _ @name) @member
(nested_type_identifier module: _ @qualifier name: _ @name) @member
(lookup_type _ @object (literal_type (string (string_fragment) @name))) @member
(call_expression function: _ @callee type_arguments: (_ _* @type_argument)?
  arguments: (arguments _* @argument)?) @call
(new_expression constructor: _ @callee type_arguments: (_ _* @type_argument)?
  arguments: (_ _* @argument)?) @new
(decorator (identifier|member_expression) @callee) @call
(generic_type name: _ @callee type_arguments: (_ _* @type_argument)) @generic
(arrow_function|function_expression|generator_function parameters: (_ _* @parameter)?
  parameter: _? @parameter return_type: _? @type body: _ @value) @lambda
(function_type|call_signature|method_signature parameters: (_ _* @parameter) return_type: _? @type) @lambda
(constructor_type|construct_signature parameters: (_ _* @parameter) type: _? @type) @lambda
(as_expression _ _ @type) @cast
(type_annotation|parenthesized_type|readonly_type|type_query _ @value) @inner
(parenthesized_expression|await_expression|non_null_expression|satisfies_expression|as_expression _ @value) @inner
(union_type|intersection_type _* @item) @either
(ternary_expression|conditional_type consequence: _ @item alternative: _ @item) @either
(binary_expression operator: ["??" "||"] left: _ @item right: _ @item) @either
(subscript_expression object: _ @value) @element
(array_type|array _? @item) @collection
(object_type !^[(type_alias_declaration) (intersection_type ^(type_alias_declaration))]
  (property_signature name: _ @name type: _ @type)+) @fields
(tuple_type _* @item) @tuple
(string|template_string) @literal.string
(number) @literal.number
(regex) @literal.RegExp
(true|false) @literal.boolean
(null|undefined) @null
