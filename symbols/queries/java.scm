; Definitions
(package_declaration (identifier|scoped_identifier) @name) @to_end @definition.module
(class_declaration name: _ @name) @definition.class
(record_declaration name: _ @name parameters: (_ _* @parameter)) @definition.class
(interface_declaration|annotation_type_declaration name: _ @name) @definition.interface
(enum_declaration name: _ @name) @definition.enum
(enum_constant name: _ @name body: _) @record @definition.variant
(enum_constant name: _ @name) @definition.variant
; An anonymous class is called `new`, which hides no other name.
(class_body ^(object_creation_expression "new" @name type: _ @base) @span) @body @definition.class
(method_declaration|annotation_type_element_declaration name: _ @name type: _ @type
  parameters: (_ (formal_parameter|spread_parameter)* @parameter)?) @definition.method
(constructor_declaration name: _ @name
  parameters: (_ (formal_parameter|spread_parameter)* @parameter)) @definition.constructor
(compact_constructor_declaration name: _ @name ^(_ ^(_ parameters: (_ _* @parameter)))) @definition.constructor
(formal_parameter ^(_ ^(record_declaration)) name: _ @name type: _ @type) @of_this @definition.property
(variable_declarator name: _ @name value: _? @value @body
  ^[(constant_declaration type: _ @type) (field_declaration type: _ @type (modifiers "static" "final"))] @span) @definition.constant
(variable_declarator name: _ @name value: _? @value @body ^(field_declaration type: _ @type) @span) @definition.field
(superclass _ @base) @bases
(extends_interfaces (type_list _* @base)) @bases
(super_interfaces (type_list _* @interface)) @bases
(type_parameter (type_identifier) @name (type_bound _* @bound)?) @type_parameter
(return_statement _ @value) @return

; Imports
(import_declaration (identifier|scoped_identifier) @path (asterisk)? @wildcard) @import

; Locals
(block|for_statement|enhanced_for_statement|try_with_resources_statement|catch_clause|switch_rule) @scope
(variable_declarator name: _ @pattern value: _? @value ^(local_variable_declaration type: ["var" _ @type])) @bind
(resource name: _ @pattern type: ["var" _ @type] value: _ @value) @bind
(enhanced_for_statement type: ["var" _ @type] name: _ @pattern value: _ @iterated) @bind
(catch_formal_parameter (catch_type _ @type) name: _ @pattern) @bind
(instanceof_expression right: _ @type name: _ @pattern) @bind
(type_pattern|record_pattern_component _ @type _ @pattern) @bind
(formal_parameter name: _ @pattern type: _ @type) @parameter
(spread_parameter (modifiers)? _ @type @item (variable_declarator name: _ @pattern)) @variadic @parameter
(identifier) @pattern.name

; Expressions and types
(identifier|type_identifier) @identifier
(integral_type|floating_point_type|boolean_type) @global
(this) @this
(super) @super
(field_access object: _ @type field: (this)) @cast
(field_access object: _ @object field: _ @name) @member
(method_reference _ @type "new") @new
(method_reference _ @object (type_arguments)? _ @name) @member
(scoped_type_identifier|scoped_identifier _ @qualifier _ @name) @member
(generic_type _ @callee (type_arguments _* @type_argument)) @generic
(method_invocation object: _? @object name: _ @name type_arguments: (_ _* @type_argument)?
  arguments: (_ _* @argument)) @call
(object_creation_expression (class_body) @value) @inner
(object_creation_expression type: _ @type arguments: (_ _* @argument)) @new
(explicit_constructor_invocation constructor: _ @callee arguments: (_ _* @argument)) @new
(lambda_expression parameters: [(identifier) @parameter (_ _* @parameter)] body: _ @value) @lambda
(cast_expression type: _ @type) @cast
(annotation|marker_annotation name: _ @type) @inner
(wildcard "extends" _ @type) @inner
(parenthesized_expression _ @value) @inner
(ternary_expression condition: _ @argument consequence: _ @item alternative: _ @item) @either
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"]) @literal.boolean
(binary_expression operator: "+" (string_literal)) @literal.String
(array_access array: _ @value) @element
(array_type element: _ @item) @collection
(array_creation_expression type: _ @item) @collection
(string_literal) @literal.String
(decimal_integer_literal|hex_integer_literal) @literal.int
(decimal_floating_point_literal) @literal.double
(character_literal) @literal.char
(true|false|instanceof_expression) @literal.boolean
(class_literal) @literal.Class
(null_literal) @null
