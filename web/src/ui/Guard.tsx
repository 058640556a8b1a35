import { Alert, Button, Skeleton } from "@mui/material";
import { type ReactNode, Suspense } from "react";
import { ErrorBoundary, type FallbackProps } from "react-error-boundary";

import { useWords } from "../i18n";

/** Keeps a crash, or a wait for code, to one part of the page. A change in `resetOn` tries again. */
export function Guard({ resetOn, children }: { resetOn?: unknown[]; children: ReactNode }) {
  return (
    <ErrorBoundary FallbackComponent={Crash} resetKeys={resetOn}>
      <Suspense fallback={<Skeleton variant="rounded" height={96} />}>{children}</Suspense>
    </ErrorBoundary>
  );
}

function Crash({ error, resetErrorBoundary }: FallbackProps) {
  const words = useWords().problem;
  const retry = (
    <Button color="inherit" onClick={() => resetErrorBoundary()}>
      {words.retry}
    </Button>
  );
  return (
    <Alert severity="error" action={retry}>
      {words.crashed} <code>{String(error)}</code>
    </Alert>
  );
}
