(namespace_definition name: (_) @name) @module.namespace
(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (_) @name) @type.alias
(concept_definition name: (_) @name) @interface.concept
(field_declaration declarator: (_) @name) @variable.field

(call_expression
  function: [(qualified_identifier scope: (namespace_identifier) @qualifier name: (identifier) @use)
             (field_expression argument: (this) @qualifier field: (field_identifier) @use)])
