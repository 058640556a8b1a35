import { get, hasCode, type Schemas } from "../api/client";

type Session = Schemas["Session"];

const MAX_AGENTS = 60;
/** The length of a Turn, until an agent of the family has finished one. */
const USUAL_STEPS = 10;

export interface Agent extends Session {
  depth: number;
  /** From 0 to 1: the open Turn's steps, against the mean of the family's finished Turns. */
  progress: number;
}

/** The main agent of a session, or of the latest one, and every agent under it. Parents come first. */
export async function familyOf(sessionId: string | undefined, signal: AbortSignal): Promise<Agent[]> {
  const stateOf = (id: string) => get("/state", { sessionId: id }, signal);

  // Clients name their own parents, so there may be a cycle, or a parent that is not known.
  async function climb(session: Session, below: string[]): Promise<Session> {
    const { id, parentId } = session;
    if (!parentId || below.includes(id) || below.length >= MAX_AGENTS) return session;
    const parent = await stateOf(parentId).catch((error: unknown) => {
      if (!hasCode(error, "NOT_FOUND")) throw error;
    });
    return parent?.session ? climb(parent.session, [...below, id]) : session;
  }

  const members: (Session & { depth: number })[] = [];
  async function descend(session: Session, depth: number) {
    if (members.length >= MAX_AGENTS || members.some(({ id }) => id === session.id)) return;
    members.push({ ...session, depth });
    if (!session.descendants.total) return;
    const { items } = await get("/sessions", { parentId: session.id, limit: MAX_AGENTS }, signal);
    for (const child of items.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt)))
      await descend(child, depth + 1);
  }

  const start = sessionId
    ? (await stateOf(sessionId)).session
    : (await get("/sessions", { limit: 1 }, signal)).items[0];
  if (start) await descend(await climb(start, []), 0);

  const finished = members.filter(({ running, turns }) => !running && turns > 0);
  const usual =
    finished.reduce((sum, { totals, turns }) => sum + totals.requests / turns, 0) / finished.length ||
    USUAL_STEPS;
  return Promise.all(
    members.map(async (member) => {
      if (!member.running) return { ...member, progress: Math.min(member.turns, 1) };
      const step = (await stateOf(member.id)).turn?.step ?? 0;
      return { ...member, progress: step / Math.max(usual, step + 1) };
    }),
  );
}
