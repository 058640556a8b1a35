// Prints, as the TypeScript compiler sees them, the definitions of the files named on standard input.

const fs = require("node:fs");
const ts = require("typescript");

const isFunction = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));

const isTopLevel = (declaration) => {
  const statement = declaration.parent.parent;
  return ts.isVariableStatement(statement) && (ts.isSourceFile(statement.parent) || ts.isModuleBlock(statement.parent));
};

/** The kind of definition that a node is, if it is one. Locals are not definitions. */
function kindOf(node, scope) {
  const functionKind = ["class", "interface"].includes(scope) ? "method" : "function";
  if (ts.isClassDeclaration(node)) return "class";
  if (ts.isInterfaceDeclaration(node)) return "interface";
  if (ts.isTypeAliasDeclaration(node)) return "type";
  if (ts.isEnumDeclaration(node)) return "enumeration";
  if (ts.isModuleDeclaration(node) && !(node.flags & ts.NodeFlags.GlobalAugmentation)) return "namespace";
  if (ts.isFunctionDeclaration(node)) return functionKind;
  if (ts.isMethodDeclaration(node) || ts.isMethodSignature(node) || ts.isAccessor(node)) return "method";
  if (ts.isConstructorDeclaration(node)) return "method";
  if (ts.isPropertyDeclaration(node) && isFunction(node.initializer)) return "method";
  if (ts.isPropertyDeclaration(node) && !["function", "method"].includes(scope)) return "variable";
  if (ts.isVariableDeclaration(node)) {
    if (isFunction(node.initializer)) return functionKind;
    if (node.initializer && ts.isClassExpression(node.initializer)) return "class";
    if (isTopLevel(node)) return "variable";
  }
  const isAssignment = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken;
  if (isAssignment && ts.isPropertyAccessExpression(node.left) && isFunction(node.right)) return functionKind;
  return undefined;
}

function namesOf(node) {
  if (ts.isConstructorDeclaration(node)) return ["constructor"];
  const name = ts.isBinaryExpression(node) ? node.left.name : node.name;
  if (!name) return [];
  if (ts.isObjectBindingPattern(name) || ts.isArrayBindingPattern(name)) return name.elements.flatMap(namesOf);
  return [ts.isStringLiteral(name) ? name.text : name.getText()];
}

function definitions(file) {
  const found = [];
  const visit = (node, scope) => {
    const kind = kindOf(node, scope);
    const names = kind ? namesOf(node) : [];
    for (const name of names) found.push([kind, name, file.getLineAndCharacterOfPosition(node.end - 1).line + 1]);
    ts.forEachChild(node, (child) => visit(child, names.length > 0 ? kind : scope));
  };
  visit(file, "module");
  return found;
}

const byPath = {};
for (const path of fs.readFileSync(0, "utf8").split("\n")) {
  const file = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
  if (file.parseDiagnostics.length === 0) byPath[path] = definitions(file);
}
console.log(JSON.stringify(byPath));
