import { Alert, AlertTitle, Button, TextField } from "@mui/material";
import { useState } from "react";

import { signIn, token } from "../api/token";
import { useWords } from "../i18n";
import { useStore } from "../store";
import { Row } from "../ui/layout";

export function SignIn() {
  const words = useWords().signIn;
  const [text, setText] = useState("");
  const [tried, setTried] = useState<string>();
  if (useStore(token)) return null;
  return (
    <Alert severity="info" role="note">
      <AlertTitle>{words.title}</AlertTitle>
      {words.how}
      <form
        onSubmit={(event) => {
          event.preventDefault();
          setTried(text);
          signIn(text);
        }}
      >
        <Row sx={{ mt: 1.5, alignItems: "baseline" }}>
          <TextField
            type="password"
            autoComplete="off"
            label={words.field}
            value={text}
            error={tried === text}
            helperText={tried === text && words.refused}
            onChange={(event) => setText(event.target.value)}
          />
          <Button type="submit" variant="contained">
            {words.submit}
          </Button>
        </Row>
      </form>
    </Alert>
  );
}
