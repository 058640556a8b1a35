import { Alert, Button } from "@mui/material";

import { hasCode } from "../api/client";
import { useWords } from "../i18n";

interface Props {
  error: unknown;
  onRetry?: () => void;
  onClose?: () => void;
}

export function Problem({ error, onRetry, onClose }: Props) {
  const words = useWords().problem;
  if (hasCode(error, "UNAUTHORIZED")) {
    return (
      <Alert severity="info" onClose={onClose} closeText={words.dismiss}>
        {words.needsToken}
      </Alert>
    );
  }
  const retry = onRetry && (
    <Button color="inherit" onClick={onRetry}>
      {words.retry}
    </Button>
  );
  const message = error instanceof Error ? error.message : String(error);
  return (
    <Alert severity="error" action={retry} onClose={onClose} closeText={words.dismiss}>
      {hasCode(error, "OFFLINE") ? words.offline : message}
    </Alert>
  );
}
