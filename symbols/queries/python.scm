; Definitions
(class_definition name: _ @name
  superclasses: (_ (identifier|attribute|subscript)* @base)?) @definition.class
(function_definition name: _ @name parameters: (_ _* @parameter) return_type: _? @type
  ^(decorated_definition (decorator ["property" "cached_property"
    (attribute attribute: ["cached_property" "setter" "deleter"])]))) @definition.property
(function_definition name: _ @name parameters: (_ _* @parameter) return_type: _? @type
  ^(decorated_definition (decorator ["overload" (attribute attribute: "overload")]) @declaration)?) @definition.function
(assignment left: (attribute object: "self" attribute: _ @name)
  type: _? @type right: _? @value @body) @of_this @definition.field
(assignment left: (identifier) @name type: ["TypeAlias" (_ (attribute attribute: "TypeAlias"))]
  right: _ @type) @definition.type
(assignment left: (identifier) @name type: _? @type right: _? @value) @definition.variable
(type_alias_statement left: (_ (identifier) @name) right: _ @type) @definition.type
(subscript ^(argument_list ^(class_definition)) value: ["Generic" (attribute attribute: "Generic")]
  subscript: _ @name) @type_parameter
(return_statement _ @value) @return

; Imports
(import_statement name: _+ @item) @group @import
(dotted_name ^(import_statement)) @module @import
(aliased_import ^(import_statement) name: _ @module alias: _ @alias) @import
(aliased_import name: _ @path alias: _ @alias) @import
(import_from_statement module_name: _ @module (wildcard_import)) @wildcard @import
(import_from_statement module_name: _ @module name: _+ @item) @group @import
(future_import_statement|global_statement|nonlocal_statement) @skip

; Locals
(list_comprehension|set_comprehension|dictionary_comprehension|generator_expression) @scope
(list_comprehension|set_comprehension|dictionary_comprehension|generator_expression
  (for_in_clause left: _ @pattern right: _ @iterated)) @bind
(assignment left: _ @pattern type: _ @type right: _? @value) @bind
(assignment left: _ @pattern !type: _ right: _ @value) @assign
(named_expression name: _ @pattern value: _ @value) @bind
(for_statement|for_in_clause left: _ @pattern right: _ @iterated) @bind
(as_pattern ^(except_clause) _ @type alias: (_ _ @pattern)) @bind
(as_pattern !^(except_clause) _ @value alias: (_ _ @pattern)) @bind
(if_statement|elif_clause condition: (call function: "isinstance" arguments: (_ (identifier) @pattern _ @type))) @assign
(typed_parameter (list_splat_pattern|dictionary_splat_pattern _ @pattern) type: _ @type @item) @variadic @parameter
(typed_parameter _ @pattern type: _ @type) @parameter
(default_parameter|typed_default_parameter name: _ @pattern type: _? @type) @optional @parameter
(list_splat_pattern|dictionary_splat_pattern _ @pattern @item) @variadic @parameter
(keyword_separator|positional_separator) @group @parameter
(identifier) @pattern.name
(pattern_list|tuple_pattern|list_pattern|tuple _* @item) @pattern.tuple

; Expressions and types
(identifier) @identifier
(attribute object: _ @object attribute: _ @name) @member
(call function: "super") @super
(call function: _ @callee arguments: [(argument_list _* @argument) _ @argument]) @call
(decorator (identifier|attribute) @callee) @call
(keyword_argument name: _ @name value: _ @value) @named
(generic_type (identifier) @callee (type_parameter _* @type_argument)) @generic
(subscript value: _ @value subscript: (slice)) @inner
(subscript value: _ @value subscript: _* @type_argument) @element
(lambda parameters: (_ _* @parameter)? body: _ @value) @lambda
(type|parenthesized_expression|await _ @value) @inner
(named_expression value: _ @value) @inner
(assignment right: _ @value) @inner
(union_type|boolean_operator _* @item) @either
(binary_operator operator: "|" left: _ @item right: _ @item) @either
(conditional_expression _ @item _ _ @item) @either
(tuple|expression_list _* @item) @tuple
(list|set _? @item) @collection
(list_comprehension|set_comprehension|generator_expression body: _ @item) @collection
(dictionary|dictionary_comprehension) @collection
(string (string_content)? @quoted) @literal.str
(integer) @literal.int
(true|false) @literal.bool
(none) @null
