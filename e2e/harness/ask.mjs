// A DeepSeek Harness plugin that makes every write need an approval.
export function apply(ctx) {
  ctx.on("tools/pre-execute", (call, next) => (call.name === "write" ? { kind: "ask", reason: "It writes." } : next()));
}
