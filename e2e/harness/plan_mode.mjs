// A DeepSeek Harness plugin that puts each session with "plan_mode" in its id into plan mode, and approves its plans.
export function apply(ctx) {
  ctx.on("agent/created", ({ agent }) => {
    if (agent.session.id.includes("plan_mode")) ctx.get("planMode").set(agent, true);
  });
  ctx.on("user-questions/request", async ({ questions: [{ id, intent }] }) => ({ answers: [{ id, selected: [intent.approve] }] }));
}
