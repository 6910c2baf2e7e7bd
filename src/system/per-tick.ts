/**
 * Executions that begin together, such as the children of one reply, ask the same of the disk. This lets them share
 * each answer until the event loop turns. An agent's change to a file reaches another agent only later, after a commit.
 */
export function perTick<Answer>(): (key: string, ask: () => Answer) => Answer {
  const answers = new Map<string, Answer>();
  return (key, ask) => {
    if (!answers.size) setImmediate(() => answers.clear());
    if (!answers.has(key)) answers.set(key, ask());
    return answers.get(key) as Answer;
  };
}
