; Definitions
(namespace_definition name: _ @name body: _) @definition.module
(namespace_definition name: _ @name) @to_end @definition.module
(class_declaration name: _ @name) @definition.class
(anonymous_class "class" @name) @definition.class
(interface_declaration name: _ @name) @definition.interface
(trait_declaration name: _ @name) @definition.trait
(enum_declaration name: _ @name) @definition.enum
(enum_case name: _ @name) @definition.variant
(function_definition|method_declaration name: _ @name parameters: (_ _* @parameter) return_type: _? @type) @definition.function
(property_element name: (_ (name) @name) @group default_value: _? @body ^(_ type: _? @type) @span) @definition.field
(property_promotion_parameter name: >(name) @name type: _? @type) @of_this @definition.field
(assignment_expression left: (member_access_expression object: "$this" name: (name) @name)
  right: _ @value @body) @of_this @definition.field
(const_element (name) @name _ @value ^(_) @span) @definition.constant
(base_clause _* @base) @bases
(class_interface_clause _* @interface) @bases
(use_declaration (name|qualified_name)* @base) @bases
(return_statement _ @value) @return

; Imports
(namespace_use_declaration (namespace_name) @path body: (_ _* @item)) @group @import
(namespace_use_clause (name|qualified_name) @path alias: _? @alias) @import
(require_expression|require_once_expression|include_expression|include_once_expression
  [(string|encapsed_string) @module (binary_expression left: "__DIR__" right: (string|encapsed_string) @module)]) @wildcard @import

; Locals
(assignment_expression left: _ @pattern right: _ @value) @assign
(foreach_statement _ @iterated [(pair _ _ @pattern) _ @pattern]) @bind
(catch_clause type: _ @type name: _ @pattern) @bind
(binary_expression operator: "instanceof" left: (variable_name) @pattern right: (name|qualified_name) @type) @assign
(simple_parameter|property_promotion_parameter name: >(variable_name) @pattern type: _? @type
  default_value: _? @optional) @parameter
(variadic_parameter name: _ @pattern type: _? @type @item) @variadic @parameter
(variable_name (name) @group) @pattern.name

; Expressions and types
(name ^(variable_name)) @skip
(name|variable_name) @identifier
(qualified_name) @qualified
(relative_scope "parent") @super
(relative_scope) @this
(member_access_expression|nullsafe_member_access_expression object: _ @object name: (name) @name) @member
(scoped_property_access_expression scope: _ @object name: (variable_name (name) @name)) @member
(class_constant_access_expression _ @type "class") @inner
(class_constant_access_expression _ @object _ @name) @member
(member_call_expression|nullsafe_member_call_expression object: _ @object name: (name) @name
  arguments: (_ _* @argument)) @call
(scoped_call_expression scope: _ @object name: (name) @name arguments: (_ _* @argument)) @call
(function_call_expression function: _ @callee arguments: (_ _* @argument)) @call
(object_creation_expression (name|qualified_name|anonymous_class) @type (arguments _* @argument)?) @new
(argument name: _ @name _ @value) @named
(argument|parenthesized_expression|clone_expression _ @value) @inner
(assignment_expression right: _ @value) @inner
(named_type|optional_type _ @type) @inner
(union_type|intersection_type|type_list _* @item) @either
(anonymous_function parameters: (_ _* @parameter) return_type: _? @type) @lambda
(arrow_function parameters: (_ _* @parameter) return_type: _? @type body: _ @value) @lambda
(conditional_expression condition: _ @argument body: _? @item alternative: _ @item) @either
(binary_expression operator: "??" left: _ @item right: _ @item) @either
(subscript_expression _ @value) @element
(array_creation_expression (array_element_initializer _ @item)?) @collection
(string|encapsed_string) @literal.string
(null) @null
