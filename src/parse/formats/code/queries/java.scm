(class_declaration name: (identifier) @name) @class
(record_declaration name: (identifier) @name) @class.record
(interface_declaration name: (identifier) @name) @interface
(annotation_type_declaration name: (identifier) @name) @interface.annotation
(enum_declaration name: (identifier) @name) @enumeration
(module_declaration name: (_) @name) @module
(method_declaration name: (identifier) @name parameters: (_) @identity) @method
(annotation_type_element_declaration name: (identifier) @name) @method
(constructor_declaration name: (identifier) @name parameters: (_) @identity) @method.constructor
(compact_constructor_declaration name: (identifier) @name) @method.constructor
(field_declaration declarator: (variable_declarator name: (identifier) @name)) @variable.field
(constant_declaration declarator: (variable_declarator name: (identifier) @name)) @variable.constant

[(package_declaration) (import_declaration)] @import

(method_invocation !object name: (identifier) @use.member)
(method_invocation object: [(identifier) (this)] @qualifier name: (identifier) @use)
(field_access object: (identifier) @qualifier field: (identifier) @use)
(type_identifier) @use.member
(super_interfaces
  (type_list [(type_identifier) @use.implements (generic_type (type_identifier) @use.implements)]))
