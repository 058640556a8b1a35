; What JavaScript and TypeScript share.

(class_declaration name: (_) @name) @class
(function_declaration name: (identifier) @name) @function
(generator_function_declaration name: (identifier) @name) @function.generator
(method_definition name: [(property_identifier) (private_property_identifier) (string) (number)
                          (computed_property_name)] @name) @method

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(arrow_function) (function_expression) (generator_function)]) @function.assigned

; Variables at the top of a file or exported, never those of a block.
(program [(lexical_declaration (variable_declarator name: [
            (identifier) @name
            (array_pattern (identifier) @name)
            (object_pattern [(shorthand_property_identifier_pattern) @name
                             (pair_pattern value: (identifier) @name)])]) @variable)
          (variable_declaration (variable_declarator name: [
            (identifier) @name
            (array_pattern (identifier) @name)
            (object_pattern [(shorthand_property_identifier_pattern) @name
                             (pair_pattern value: (identifier) @name)])]) @variable)])
(export_statement [(lexical_declaration (variable_declarator name: (identifier) @name) @variable)
                   (variable_declaration (variable_declarator name: (identifier) @name) @variable)])

(if_statement) @condition.if
(switch_statement) @condition.switch

[(import_statement) (export_statement)] @import
(call_expression function: (import)) @import
(call_expression function: (identifier) @_callee (#eq? @_callee "require")) @import
(program (expression_statement (assignment_expression left: (member_expression)) @import))

(call_expression
  function: [(identifier) @use
             (member_expression object: [(identifier) (this)] @qualifier property: (_) @use)])
(new_expression
  constructor: [(identifier) @use (member_expression object: (identifier) @qualifier property: (_) @use)])
