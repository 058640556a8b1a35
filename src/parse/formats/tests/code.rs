use super::check;
use crate::parse::fixture::Fixture;

#[test]
fn python() {
    check(
        "a.py",
        "import os\nfrom . import b\nA, B = 1, 2\nclass C:\n  n: int = 0\n  @property\n  async def m(self):\n    local = 1\n    def inner(): pass\n",
        "importation/import os, importation/from ., variable A, variable B, class C, variable n, method m, function inner",
    );
}

#[test]
fn a_python_block_ends_before_the_comments_after_it() {
    let fixture = Fixture::new(&[("a.py", "def f():\n    pass\n    # later\n\nx = 1\n")]);
    assert_eq!(fixture.outline("a.py").nodes[1].line_end, 2);
}

#[test]
fn javascript() {
    check(
        "a.jsx",
        "import a from 'a';\nconst {b} = require('b');\nexport const f = () => <p/>;\n\
         export default class K { n = 1; m() { let local; if (local) import('./c'); } }\nexports.g = function () {};",
        "importation/static a, variable b, importation/require b, exportation/named f, function f, \
         exportation/default default, class K, variable/field n, method m, condition/if if 1, \
         importation/dynamic ./c, exportation/commonjs g, function/assigned g",
    );
}

#[test]
fn typescript() {
    let source = "interface I { m(): void }\ntype T = 1;\nenum E { A }\nnamespace N { const v = 1; }\n\
                  abstract class C { abstract a(): void; h = () => 1 }\nexport * from './b';";
    let expected = "interface I, method/declaration m, type T, enumeration E, namespace N, variable v, \
                    class/abstract C, method/abstract a, method h, exportation/re-export *, importation/re-export ./b";
    check("a.ts", source, expected);
    check("A.TSX", source, expected);
}

#[test]
fn rust() {
    check(
        "a.rs",
        "use a::{b, c};\nmod m;\npub struct S<T>(T);\nimpl<T> Clone for &S<T> { fn clone(&self) { const L: u8 = 0; } }\n\
         trait Tr { fn r(); }\nenum E {}\nconst C: u8 = 0;\nmacro_rules! mac { () => {} }\nfn f() {}",
        "importation/use a, module m, class/struct S, class/implementation S, method clone, interface/trait Tr, \
         method/declaration r, enumeration E, variable/constant C, function/macro mac, function f",
    );
}

#[test]
fn java() {
    check(
        "A.java",
        "package p;\nimport java.util.List;\nclass A { int x, y; A() {} void m() { int local; } enum E {} }\n\
         interface I {}\nrecord R() {}",
        "module/package p, importation/import java.util.List, class A, variable/field x, variable/field y, \
         method/constructor A, method m, enumeration E, interface I, class/record R",
    );
}

#[test]
fn c() {
    check(
        "a.c",
        "#include <stdio.h>\n#define N 1\nstruct s { int x; };\ntypedef int (*callback)(void);\nenum e { A };\n\
         int (*pointer)(void), table[2] = {0};\nchar **find(void);\nstatic char **find(void) { int local; }",
        "importation/include stdio.h, variable/macro N, class/struct s, type/typedef callback, enumeration e, \
         variable pointer, variable table, function/declaration find, function find",
    );
}

#[test]
fn cpp() {
    check(
        "a.cpp",
        "namespace n { template <class T> class V { int size; V(); T &at(int) { V w(size); } }; }\n\
         int n::W::get() const { return 0; }\nusing I = int;",
        "module/namespace n, class V, variable/field size, method/declaration V, method at, method get, type/alias I",
    );
}

#[test]
fn php() {
    check(
        "a.php",
        "<?php\nnamespace App;\nuse Lib\\{A, B as C};\nrequire_once 'b.php';\ninterface I {}\nenum E {}\n\
         class K { const X = 1; private $p; function m() { $local = 1; } }\nfunction f() {}",
        "module/namespace App, importation/use Lib\\A, importation/use Lib\\B, importation/require_once b.php, \
         interface I, enumeration E, class K, variable/constant X, variable/property p, method m, function f",
    );
}

#[test]
fn manifests() {
    check(
        "package.json",
        r#"{"name": "app", "scripts": {"test": "run --now"}, "devDependencies": {"left": "1"}}"#,
        "project/package app, script test, dependency/development left",
    );
    check(
        "pom.xml",
        "<project><parent><groupId>g</groupId><artifactId>top</artifactId></parent><artifactId>app</artifactId>\
         <modules><module>core</module></modules><dependencies><dependency><groupId>j</groupId>\
         <artifactId>unit</artifactId><scope>test</scope><exclusions><exclusion><groupId>x</groupId></exclusion>\
         </exclusions></dependency></dependencies></project>",
        "project g:app, dependency/parent g:top, module core, dependency/test j:unit",
    );
}
