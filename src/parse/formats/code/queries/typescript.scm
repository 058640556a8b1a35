(abstract_class_declaration name: (_) @name) @class.abstract
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enumeration
(internal_module name: (_) @name) @namespace
(module name: (_) @name) @namespace.module

(function_signature name: (_) @name parameters: (_) @identity) @function.declaration
(method_signature name: (_) @name parameters: (_) @identity) @method.declaration
(abstract_method_signature name: (_) @name parameters: (_) @identity) @method.abstract

(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method
(public_field_definition name: (_) @name) @variable.field
(ambient_declaration [(lexical_declaration (variable_declarator name: (identifier) @name) @variable)
                      (variable_declaration (variable_declarator name: (identifier) @name) @variable)
                      (statement_block (_ (variable_declarator name: (identifier) @name) @variable))])
(internal_module body: (statement_block (_ (variable_declarator name: (identifier) @name) @variable)))
(module body: (statement_block (_ (variable_declarator name: (identifier) @name) @variable)))

(type_identifier) @use
(nested_type_identifier module: (identifier) @qualifier name: (_) @use)
(extends_clause value: (identifier) @use)
(implements_clause [(type_identifier) @use.implements (generic_type name: (type_identifier) @use.implements)])
