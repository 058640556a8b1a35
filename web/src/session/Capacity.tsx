import type { Schemas } from "../api/client";
import { useFormat, useWords } from "../i18n";
import { Gauge } from "../ui/Gauge";
import { Card } from "../ui/layout";
import { Note } from "../ui/Note";

const PRESSURE_COLORS = { ok: "primary", soft: "warning", hard: "error" } as const;

export function Capacity({ pressure, budgets }: Pick<Schemas["StateAnswer"], "pressure" | "budgets">) {
  const words = useWords().capacity;
  const { compact, money, percent } = useFormat();
  return (
    <Card title={words.title}>
      {pressure ? (
        <Gauge
          label={words.pressure[pressure.level]}
          share={pressure.ratio}
          figure={`${compact(pressure.tokens)} / ${compact(pressure.usableTokens)} · ${percent(pressure.ratio)}`}
          color={PRESSURE_COLORS[pressure.level]}
        />
      ) : (
        <Note>{words.noPressure}</Note>
      )}
      {budgets.map(({ key, used, limit, warning }) => {
        const format = key.endsWith("Cost") ? money : compact;
        const color = used >= limit ? "error" : warning ? "warning" : "primary";
        return (
          <Gauge
            key={key}
            label={key}
            share={used / limit}
            figure={`${format(used)} / ${format(limit)}`}
            color={color}
          />
        );
      })}
      {!budgets.length && <Note>{words.noBudget}</Note>}
    </Card>
  );
}
