; Definitions. Any class or module may be opened again.
(class name: [(scope_resolution scope: _? @owner name: _ @name) _ @name] superclass: (_ _ @base)?) @partial @definition.class
(module name: _ @name) @record @partial @definition.module
(method|singleton_method name: _ @name parameters: (_ _* @parameter)? body: _? @value) @definition.function
(alias name: _ @name) @definition.function
(simple_symbol ^(_ ^(call !receiver: _ method: ["attr_reader" "attr_writer" "attr_accessor"]) @span)) @name @definition.property
(assignment left: (constant) @name right: _ @value @body) @definition.constant
(assignment|operator_assignment left: (instance_variable|class_variable) @name right: _ @value @body) @of_this @definition.field
(call !receiver: _ method: ["include" "extend" "prepend"] arguments: (_ (constant|scope_resolution)+ @base)) @bases
(return (argument_list _ @value)) @return
(body_statement ^(method|singleton_method) _* @item) @last

; Imports
(call !receiver: _ method: ["require" "require_relative" "load"] arguments: (_ (string) @module)) @wildcard @import

; Locals
(assignment|operator_assignment left: _ @pattern right: _ @value) @assign
(for pattern: _ @pattern value: (_ _ @iterated)) @bind
(rescue exceptions: (_ _ @type)? variable: (_ _ @pattern)) @bind
(optional_parameter|keyword_parameter name: _ @pattern) @optional @parameter
(splat_parameter|hash_splat_parameter|forward_parameter name: _? @pattern) @variadic @parameter
(block_parameter name: _? @pattern) @optional @parameter
(identifier) @pattern.name
(left_assignment_list|destructured_left_assignment|destructured_parameter|rest_assignment _* @item) @pattern.tuple

; Expressions
(identifier) @identifier
(constant) @global
(self) @this
(super) @super
(instance_variable|class_variable) @name @member
(scope_resolution scope: _ @qualifier name: _ @name) @member
(scope_resolution name: _ @value) @inner
(call receiver: (constant|scope_resolution|self) @callee method: "new" arguments: (_ _* @argument)?) @new
(call method: (super) @object arguments: (_ _* @argument)? ^(_ ^(method name: _ @name))) @call
(call receiver: _? @object method: (identifier|constant) @name arguments: (_ _* @argument)?) @call
(block|do_block parameters: (_ _* @parameter)?) @lambda
(lambda parameters: (_ _* @parameter)?) @lambda
(parenthesized_statements _* @item) @last
(assignment|operator_assignment right: _ @value) @inner
(conditional condition: _ @argument consequence: _ @item alternative: _ @item) @either
(binary operator: ["||" "or"] left: _ @item right: _ @item) @either
(element_reference object: _ @value) @element
(array _? @item) @collection
(hash) @collection
(string|heredoc_beginning) @literal.String
(integer) @literal.Integer
(regex) @literal.Regexp
(nil) @null
