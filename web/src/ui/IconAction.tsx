import { IconButton, type IconButtonProps, Tooltip } from "@mui/material";
import type { LucideIcon } from "lucide-react";

interface Props extends IconButtonProps {
  label: string;
  icon: LucideIcon;
}

export function IconAction({ label, icon: Icon, ...props }: Props) {
  const button = (
    <IconButton aria-label={label} {...props}>
      <Icon size={17} />
    </IconButton>
  );
  return props.disabled ? (
    button
  ) : (
    <Tooltip title={label} disableInteractive>
      {button}
    </Tooltip>
  );
}
