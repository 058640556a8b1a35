import { Chip } from "@mui/material";

import { useSettings } from "../api/settings";
import { useWords } from "../i18n";
import { Choices } from "../ui/Choices";

export function ModeSwitch() {
  const words = useWords().overview;
  const { values, save } = useSettings();
  const isStopped = values.mode === "normalize" && values["cache.enabled"] === false;
  return (
    <>
      {isStopped && <Chip color="warning" label={words.rewritingStopped} />}
      <Choices
        label={words.mode}
        value={values.mode}
        names={words.modes}
        onChange={(mode) => save({ mode })}
      />
    </>
  );
}
