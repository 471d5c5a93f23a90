; Definitions
(function_item|function_signature_item name: _ @name
  parameters: (_ _* @parameter) return_type: _? @type) @definition.function
(struct_item|union_item name: _ @name
  body: (ordered_field_declaration_list type: _* @positional)?) @definition.struct
(enum_item name: _ @name) @definition.enum
(enum_variant name: _ @name
  body: [(ordered_field_declaration_list type: _* @positional) (_) @record]?) @definition.variant
(trait_item name: _ @name bounds: (_ _* @base)?) @definition.trait
(impl_item type: _ @owner trait: _? @interface) @definition.impl
(type_item name: _ @name type: _ @type) @definition.type
(associated_type name: _ @name bounds: (_ _* @base)?) @record @definition.type
(field_declaration name: _ @name type: _ @type) @definition.field
(const_item|static_item name: _ @name type: _ @type value: _? @body) @outermost @definition.constant
(const_item|static_item name: _ @pattern type: _ @type) @bind
(mod_item name: _ @name body: _) @definition.module
(mod_item name: _ @name
  <(attribute_item (_ "path" value: (_ (string_content) @file)))) @declaration @definition.module
(mod_item name: _ @name
  <(attribute_item (_ "cfg_attr" (token_tree "path" (_ (string_content) @file))))*)
  @optional @declaration @definition.module
(macro_definition name: _ @name (macro_rule)? @body) @definition.macro
(type_parameter name: _ @name bounds: (_ _* @bound)?) @type_parameter
(where_predicate left: (type_identifier) @name bounds: (_ _* @bound)) @type_parameter

; Imports
(use_declaration argument: _ @item) @group @import
(scoped_use_list path: _? @path list: (_ _* @item)) @group @import
(use_list _* @item) @group @import
(use_as_clause path: _ @path alias: _ @alias) @import
(use_wildcard _? @path) @wildcard @import
(extern_crate_declaration name: _ @module alias: _ @alias) @import

; Locals
(block|if_expression|while_expression|for_expression|match_arm) @scope
(let_declaration pattern: _ @pattern type: (generic_type type_arguments: (_ "_")) value: _ @value) @bind
(let_declaration pattern: _ @pattern !type: (generic_type type_arguments: (_ "_"))
  type: _? @type value: _? @value) @bind
(let_condition pattern: _ @pattern value: _ @value) @bind
(for_expression pattern: _ @pattern value: _ @iterated) @bind
(match_arm pattern: (_ _ @pattern) ^(_ ^(match_expression value: _ @value))) @bind
(parameter pattern: _ @pattern type: _ @type) @parameter
(self_parameter) @receiver @parameter
(attribute_item) @group @parameter
(primitive_type|type_identifier|reference_type|generic_type|scoped_type_identifier) @type @parameter
(identifier) @pattern.name
(tuple_pattern ["_" (_)]* @item) @pattern.tuple
(tuple_struct_pattern type: _ @type ["_" (_)]* @item) @pattern.tuple
(struct_pattern type: _ @type (field_pattern)* @item) @pattern.inner
(field_pattern name: _ @name pattern: _? @item) @pattern.field
(ref_pattern|mut_pattern|reference_pattern|or_pattern|captured_pattern _* @item) @pattern.inner
(slice_pattern _* @item) @pattern.tuple

; Expressions and types
(identifier|type_identifier|self) @identifier
(primitive_type|crate|super) @global
(scoped_identifier|scoped_type_identifier path: (self) name: _ @name) @global
(scoped_identifier|scoped_type_identifier path: _ @qualifier name: _ @name) @member
(field_expression value: _ @object field: _ @name) @member
(call_expression function: _ @callee arguments: (_ _* @argument)) @call
(struct_expression name: _ @type) @new
(field_initializer field: _ @name ^(_ ^(struct_expression name: _ @qualifier))) @member
(macro_invocation macro: [(scoped_identifier name: _ @name) _ @name]) @macro
(token_tree) @tokens
(generic_function function: _ @callee type_arguments: (_ _* @type_argument)) @generic
(generic_type|generic_type_with_turbofish type: _ @callee
  type_arguments: (_ [(type_binding|type_identifier|generic_type|scoped_type_identifier|reference_type)
    (primitive_type|tuple_type|unit_type|array_type|dynamic_type|bounded_type|function_type)]* @type_argument)) @generic
(closure_expression parameters: (_ ["_" (_)]* @parameter) return_type: _? @type body: _ @value) @lambda
(function_type parameters: (_ _* @parameter) return_type: _? @type) @lambda
(reference_type|pointer_type|type_binding|higher_ranked_trait_bound type: _ @type) @inner
(abstract_type|dynamic_type trait: _ @type) @inner
(qualified_type alias: _ @type) @inner
(reference_expression value: _ @value) @inner
(parenthesized_expression|await_expression|unary_expression|bracketed_type|unsafe_block|else_clause _ @value) @inner
(block _* @item) @last
(expression_statement (if_expression|match_expression|block|unsafe_block) @value) @inner
(if_expression condition: _ @argument consequence: _ @item alternative: _? @item) @either
(match_expression body: (_ (match_arm)* @item)) @either
(match_arm value: _ @value) @inner
(bounded_type _* @item) @either
(type_cast_expression type: _ @type) @cast
(try_expression _ @value) @unwrap
(index_expression _ @value (range_expression)) @inner
(index_expression _ @value) @element
(tuple_expression|tuple_type _* @item) @tuple
(array_type element: _ @item) @collection
(array_expression _? @item) @collection
(string_literal|raw_string_literal) @literal.str
(char_literal) @literal.char
(boolean_literal) @literal.bool
(attribute_item|inner_attribute_item|lifetime|label|visibility_modifier|token_tree_pattern) @skip
(line_comment|block_comment) @skip
