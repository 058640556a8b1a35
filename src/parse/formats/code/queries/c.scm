; What C and C++ share. A declarator is captured whole, and the name is found inside it.

(function_definition declarator: (_) @name) @function
(declaration declarator: (_) @name) @variable
(type_definition declarator: (_) @name) @type.typedef
(struct_specifier name: (_) @name body: (_)) @class.struct
(union_specifier name: (_) @name body: (_)) @class.union
(enum_specifier name: (_) @name body: (_)) @enumeration
(preproc_function_def name: (identifier) @name) @function.macro
(preproc_def name: (identifier) @name) @variable.macro

(preproc_include) @import

(call_expression function: (identifier) @use.member)
(type_identifier) @use.member
