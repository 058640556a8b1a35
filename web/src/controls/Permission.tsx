import { Button, Typography } from "@mui/material";
import { useState } from "react";

import { useGet, usePost } from "../api/queries";
import { useWords } from "../i18n";
import { Decision } from "../ui/Decision";
import { notify } from "../ui/notices";
import { Picker } from "./Picker";

const FOLLOW = "follow";

/** DSH applies a preset at once, so a change is tried once and never replayed. */
export function Permission({ sessionId }: { sessionId: string }) {
  const words = useWords().controls.permission;
  const presets = useGet("/presets", { sessionId });
  const change = usePost("/permission", ["/presets"]);
  const [toConfirm, setToConfirm] = useState<string>();
  const { items = [], current, available } = presets.data ?? {};
  const value = change.isPending ? change.variables.preset : (available && current) || FOLLOW;
  const options = [
    { value: FOLLOW, name: words.follow, detail: words.followDetail },
    ...items.map(({ name, description }) => ({
      value: name,
      name,
      detail: description,
      isDisabled: !available,
    })),
  ];
  const close = () => setToConfirm(undefined);
  const apply = (preset: string, confirm: boolean) => {
    close();
    change.mutate({ sessionId, preset, confirm }, { onError: notify });
  };
  return (
    <>
      <Picker
        name={words.name}
        hint={words.hint}
        value={options.find((option) => option.value === value)?.value}
        shown={value === FOLLOW ? words.follow : value}
        options={options}
        remark={presets.error?.message ?? (available === false ? words.missing : undefined)}
        onPick={(preset) =>
          items.some(({ name, fullAccess }) => name === preset && fullAccess)
            ? setToConfirm(preset)
            : apply(preset, false)
        }
      />
      {toConfirm && (
        <Decision
          title={words.confirmTitle}
          onEscape={close}
          buttons={
            <>
              <Button onClick={close}>{words.decline}</Button>
              <Button variant="contained" color="error" onClick={() => apply(toConfirm, true)}>
                {words.confirm}
              </Button>
            </>
          }
        >
          <Typography>{words.warning(toConfirm)}</Typography>
        </Decision>
      )}
    </>
  );
}
