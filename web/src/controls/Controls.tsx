import { Box } from "@mui/material";
import { useState } from "react";

import { post, type Schemas } from "../api/client";
import { useEdits } from "../api/edits";
import { refresh } from "../api/queries";
import { useWords } from "../i18n";
import { Card, Columns } from "../ui/layout";
import { Note } from "../ui/Note";
import { Permission } from "./Permission";
import { Picker } from "./Picker";
import { ProfessionLock } from "./ProfessionLock";

type Selection = Schemas["Selection"];

const SELECTIONS = ["profession", "interaction", "scene", "validation"] as const;

export function Controls({ sessionId, controls }: { sessionId: string; controls: Schemas["Controls"] }) {
  const words = useWords().controls;
  const [wanted, setWanted] = useState<{ profession: Selection["profession"]; turn: number }>();
  const [unsaved, save] = useEdits<Partial<Selection>>(`selection ${sessionId}`, async (edit) => {
    await post("/selection", { sessionId, ...edit });
    await refresh(["/state"]);
  });
  const lock = controls.frozen.find(({ control }) => control === "profession");

  function picker(control: (typeof SELECTIONS)[number]) {
    const { name, hint } = words[control];
    const names: Record<string, string> = words[control].values;
    const freeze = controls.frozen.find((each) => each.control === control);
    const current = unsaved[control] ?? controls[control];
    const isChosen = !!(unsaved[control] ?? controls.chosen[control]);
    const pick = (value: string) => {
      if (freeze && value !== current)
        setWanted({ profession: value as Selection["profession"], turn: freeze.turn });
      else save({ [control]: value });
    };
    return (
      <Picker
        key={control}
        name={name}
        hint={hint}
        value={isChosen ? current : undefined}
        shown={names[current] ?? current}
        options={Object.entries(names).map(([value, name]) => ({
          value,
          name,
          // A locked profession has a way out, and the other frozen controls have none.
          isDisabled: freeze && freeze !== lock && value !== current,
        }))}
        isFrozen={!!freeze}
        remark={freeze ? words.frozen[freeze.control](freeze.turn) : isChosen ? undefined : words.inert}
        onPick={pick}
      />
    );
  }

  return (
    <Card
      title={words.title}
      actions={<Note>{Object.keys(unsaved).length ? words.saving : words.nextTurn}</Note>}
    >
      <Box sx={{ pt: 0.5 }}>
        <Columns min={140}>
          <Permission sessionId={sessionId} />
          {SELECTIONS.map(picker)}
        </Columns>
      </Box>
      {wanted && wanted.turn === lock?.turn && (
        <ProfessionLock sessionId={sessionId} {...wanted} onClose={() => setWanted(undefined)} />
      )}
    </Card>
  );
}
