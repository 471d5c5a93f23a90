; An element calls its component, unless it is one of HTML's.
(jsx_opening_element|jsx_self_closing_element name: [Capitalized (member_expression)] @callee) @call
(jsx_closing_element) @skip
