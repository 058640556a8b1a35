// A DeepSeek Harness plugin that churns: it puts the time in the system prompt.
export const inject = ["systemPrompt"];

export function apply(ctx) {
  ctx.systemPrompt.section({ name: "clock", order: 5, text: () => `Current time: ${new Date().toISOString()}` });
}
