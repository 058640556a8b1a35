import { Button } from "@mui/material";
import { BellRing } from "lucide-react";
import { useEffect, useState } from "react";

import { useGet } from "../api/queries";
import { token } from "../api/token";
import { useWords } from "../i18n";
import { useStore } from "../store";
import { notify } from "../ui/notices";
import { WindowDialog } from "./WindowDialog";

/** What agents are waiting for: a count in the title and the bar, and a dialog for the oldest. */
export function Takeover() {
  const words = useWords().takeover;
  const isSignedIn = !!useStore(token);
  const pending = useGet("/takeover/pending", {}, { enabled: isSignedIn });
  // Anyone may know how many there are.
  const isBlind = !isSignedIn || pending.isError;
  const state = useGet("/state", {}, { enabled: isBlind });
  const windows = (isSignedIn && pending.data?.items) || [];
  const count = isBlind ? (state.data?.counts.pendingWindows ?? 0) : windows.length;
  const [postponed, setPostponed] = useState<string>();
  const [first] = windows;

  useEffect(() => {
    document.title = count ? `(${count}) warmgate` : "warmgate";
  }, [count]);

  if (!count) return null;
  const open = () => (isBlind ? notify(pending.error ?? new Error(words.signIn)) : setPostponed(undefined));
  return (
    <>
      <Button variant="contained" color="warning" startIcon={<BellRing size={15} />} onClick={open}>
        {words.waiting(count)}
      </Button>
      {first && first.id !== postponed && (
        <WindowDialog
          key={first.id}
          pending={first}
          count={count}
          onPostpone={() => setPostponed(first.id)}
        />
      )}
    </>
  );
}
