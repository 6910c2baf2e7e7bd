import { KeyRound } from "lucide-react";
import { signIn } from "../api/session.ts";
import { useAction } from "../state/use-action.ts";
import { Empty, Problem } from "../ui/controls.tsx";

export function SignIn({ isRefused }: { isRefused: boolean }) {
  const { run, problem } = useAction();
  const enter = (form: FormData) => run(() => signIn(String(form.get("token"))));

  return (
    <main className="sign-in">
      <Empty icon={KeyRound} title={isRefused ? "This page’s token does not work here" : "This page needs its token"}>
        <p>
          Open the link that ATN printed, or paste it here. <code>atn link</code> prints it again.
        </p>
        <form action={enter}>
          <input name="token" type="password" aria-label="Link or token" placeholder="Link or token" required />
          <button type="submit" className="button primary">
            Open
          </button>
        </form>
        <Problem text={problem} />
      </Empty>
    </main>
  );
}
