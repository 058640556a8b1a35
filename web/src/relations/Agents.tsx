import { Box, Stack } from "@mui/material";
import { useQuery } from "@tanstack/react-query";
import { MessagesSquare } from "lucide-react";
import { useMemo, useState } from "react";

import { useFormat, useWords } from "../i18n";
import { toSession, usePlace } from "../place";
import { Activity } from "../session/SessionList";
import { Gauge } from "../ui/Gauge";
import { IconAction } from "../ui/IconAction";
import { Row } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { matches } from "../ui/SearchField";
import type { TabProps } from "../workspace/Panel";
import { type Agent, familyOf } from "./family";
import { graphOf } from "./graph";
import { GraphView } from "./GraphView";
import { Messages } from "./Messages";

export function Agents({ search }: TabProps) {
  const words = useWords();
  const sessionId = usePlace("session");
  const family = useQuery({
    queryKey: ["/sessions", sessionId, "family"],
    queryFn: ({ signal }) => familyOf(sessionId, signal),
  });
  const [reading, setReading] = useState<string>();
  return (
    <Loaded query={family} missing={words.session.unknown}>
      {(agents) => (
        <>
          <Stack
            spacing={1}
            sx={{ overflow: "auto", flexShrink: 0, maxHeight: agents.length > 1 ? "50%" : undefined }}
          >
            {agents
              .filter(({ id, model }) => matches(search, id, model))
              .map((agent) => (
                <RosterLine key={agent.id} agent={agent} onRead={() => setReading(agent.id)} />
              ))}
            {!agents.length && <Note>{words.sessions.none}</Note>}
          </Stack>
          {agents.length > 1 && <Lineage agents={agents} search={search} selected={sessionId} />}
          {reading && <Messages sessionId={reading} onClose={() => setReading(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

function RosterLine({ agent, onRead }: { agent: Agent; onRead: () => void }) {
  const words = useWords().agents;
  const { percent } = useFormat();
  const { id, depth, running, progress } = agent;
  return (
    <Row sx={{ flexWrap: "nowrap", pl: 2 * Math.min(depth, 4) }}>
      <Box sx={{ flex: 1, minWidth: 0, overflowWrap: "anywhere" }}>
        <Gauge
          label={depth ? id : words.main(id)}
          share={progress}
          figure={running ? words.progress(percent(Math.round(20 * progress) / 20)) : ""}
        />
      </Box>
      <Activity session={agent} />
      <IconAction label={words.messagesOf(id)} icon={MessagesSquare} onClick={onRead} />
    </Row>
  );
}

function Lineage({ agents, search, selected }: { agents: Agent[]; search: string; selected?: string }) {
  // Figures change with every step. The graph is laid out again only when its shape does.
  const shape = JSON.stringify(agents.map(({ id, parentId, depth }) => [id, depth ? parentId : null]));
  const graph = useMemo(() => {
    const pairs = JSON.parse(shape) as [id: string, parentId: string | null][];
    return graphOf(
      pairs.map(([id]) => ({ id, label: id, kind: "agent", to: toSession(id) })),
      pairs.flatMap(([to, from]) => (from ? [{ from, to }] : [])),
    );
  }, [shape]);
  return <GraphView graph={graph} search={search} selected={selected} />;
}
