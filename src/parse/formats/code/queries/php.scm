(namespace_definition name: (_) @name) @module.namespace
(class_declaration name: (name) @name) @class
(trait_declaration name: (name) @name) @class.trait
(interface_declaration name: (name) @name) @interface
(enum_declaration name: (name) @name) @enumeration
(function_definition name: (name) @name) @function
(method_declaration name: (name) @name) @method
(const_declaration (const_element . (name) @name)) @variable.constant
(property_declaration (property_element name: (variable_name (name) @name))) @variable.property
(program (expression_statement (assignment_expression left: (variable_name (name) @name)) @variable))

[(namespace_definition) (namespace_use_declaration)
 (include_expression) (include_once_expression) (require_expression) (require_once_expression)] @import

(function_call_expression function: (name) @use)
(object_creation_expression (name) @use)
(scoped_call_expression scope: [(name) (relative_scope)] @qualifier name: (name) @use)
(member_call_expression object: (variable_name) @qualifier name: (name) @use (#eq? @qualifier "$this"))
(named_type (name) @use)
(base_clause (name) @use)
(use_declaration (name) @use)
(class_interface_clause (name) @use.implements)
