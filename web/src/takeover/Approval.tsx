import { Typography } from "@mui/material";

import type { Schemas } from "../api/client";
import { useWords } from "../i18n";
import { Part, Verbatim } from "../ui/layout";

/** The call that is to be approved, whole and argument by argument. */
export function Approval({ content: { reason, arguments: given } }: { content: Schemas["WindowContent"] }) {
  const words = useWords().takeover;
  const isTable = typeof given === "object" && !Array.isArray(given);
  const named: [string, unknown][] = isTable ? Object.entries(given ?? {}) : [[words.arguments, given]];
  return (
    <>
      {reason && <Typography>{revealed(reason)}</Typography>}
      {named.map(([name, value]) => (
        <Part key={name} title={revealed(name)}>
          <Verbatim>
            {revealed(typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2))}
          </Verbatim>
        </Part>
      ))}
    </>
  );
}

/** Spells out the characters that could hide or reorder what a person is agreeing to. */
function revealed(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16) ?? ""}}`,
  );
}
