import { Breadcrumbs, Link, Typography } from "@mui/material";
import { RefreshCw } from "lucide-react";
import { type ComponentType, useEffect, useRef } from "react";

import type { Route, Schemas } from "../api/client";
import { refresh, useGet, usePost } from "../api/queries";
import { useFormat, useWords } from "../i18n";
import { toPath, useLinks } from "../place";
import { Gauge } from "../ui/Gauge";
import { IconAction } from "../ui/IconAction";
import { Row } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Note } from "../ui/Note";
import { notify } from "../ui/notices";
import type { TabProps } from "./Panel";
import { useIsFile } from "./paths";

const POLL_MS = 1500;
const LISTS: Route<"get">[] = [
  "/graph/tree",
  "/graph/outline",
  "/graph/dependencies",
  "/graph/imports",
  "/graph/exports",
];

export interface FileTabProps extends TabProps {
  isFile: boolean;
}

/** Makes a tab about the workspace: it gets the path's trail above it, and waits for the index. */
export function inWorkspace(Content: ComponentType<FileTabProps>) {
  return function WorkspaceTab(props: TabProps) {
    const words = useWords().workspace;
    const status = useIndexStatus();
    const isFile = useIsFile(props.path);
    return (
      <Loaded query={status}>
        {(index) => {
          if (index.state === "disabled") return <Note>{words.disabled}</Note>;
          if (!index.roots.length) return <Note>{words.none}</Note>;
          return (
            <>
              <Trail path={props.path} index={index} />
              {index.state === "indexing" ? (
                <Progress {...index.progress} />
              ) : (
                isFile !== undefined && <Content {...props} isFile={isFile} />
              )}
            </>
          );
        }}
      </Loaded>
    );
  };
}

/** No event tells of the workspace. Its lists are read again when the index's state or size changes. */
function useIndexStatus() {
  const status = useGet("/graph/status", {}, { refetchInterval: POLL_MS });
  const version = status.data && `${status.data.state} ${status.data.files} ${status.data.nodes}`;
  const seen = useRef(version);
  useEffect(() => {
    if (seen.current && seen.current !== version) void refresh(LISTS);
    seen.current = version;
  }, [version]);
  return status;
}

function Trail({ path, index }: { path: string; index: Schemas["IndexStatus"] }) {
  const words = useWords().workspace;
  const link = useLinks();
  const rebuild = usePost("/graph/rebuild", ["/graph/status"]);
  const steps = path ? path.split("/") : [];
  const names = [index.roots.length === 1 ? index.roots[0] : words.root, ...steps];
  return (
    <Row sx={{ flexWrap: "nowrap" }}>
      <Breadcrumbs
        aria-label={words.trail}
        sx={{ flexGrow: 1, typography: "body2", overflowWrap: "anywhere" }}
      >
        {names.map((name, depth) =>
          depth === steps.length ? (
            <Typography key={depth} variant="inherit" color="textPrimary" sx={{ fontWeight: 600 }}>
              {name}
            </Typography>
          ) : (
            <Link key={depth} {...link(toPath(steps.slice(0, depth).join("/")))}>
              {name}
            </Link>
          ),
        )}
      </Breadcrumbs>
      {index.truncated && <Note>{words.truncated}</Note>}
      <IconAction
        label={words.rebuild}
        icon={RefreshCw}
        onClick={() => rebuild.mutate({}, { onError: notify })}
      />
    </Row>
  );
}

function Progress({ done, total }: Schemas["IndexProgress"]) {
  const words = useWords().workspace;
  const { count } = useFormat();
  return (
    <Gauge label={words.indexing} share={done / (total || 1)} figure={`${count(done)} / ${count(total)}`} />
  );
}
