import { Button } from "@mui/material";

import { useGet } from "../api/queries";
import { useWords } from "../i18n";
import { go, toView, useLinks, usePlace } from "../place";
import { SessionTable } from "../session/SessionList";
import { Choices } from "../ui/Choices";
import { Card, Page } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Connect } from "./Connect";
import { Findings } from "./Findings";
import { ModeSwitch } from "./ModeSwitch";
import { chooseRange, RANGES } from "./series";
import { Trends } from "./Trends";

const RECENT = 8;

export function Overview() {
  const words = useWords().overview;
  const link = useLinks();
  const sessions = useGet("/sessions", { limit: RECENT });
  const range = chooseRange(usePlace("range"), sessions.data?.items ?? [], sessions.dataUpdatedAt);
  const isNew = sessions.data?.items.length === 0;
  const actions = (
    <>
      {!isNew && (
        <Choices label={words.range} value={range} names={words.ranges} onChange={(range) => go({ range })} />
      )}
      <ModeSwitch />
    </>
  );
  return (
    <Page title={words.title} actions={actions}>
      {isNew && <Connect />}
      {!isNew && !sessions.isPending && (
        <>
          <Trends range={RANGES[range]} />
          <Findings since={`${RANGES[range].length}m`} />
          <Card
            title={words.recent}
            actions={<Button {...link(toView("sessions"))}>{words.allSessions}</Button>}
          >
            <Loaded query={sessions}>
              {({ items }) => <SessionTable label={words.recent} sessions={items} />}
            </Loaded>
          </Card>
        </>
      )}
    </Page>
  );
}
