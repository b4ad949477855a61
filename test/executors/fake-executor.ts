// An imitation, for the shapes and faults that the Java executors cannot be made to show.
import { type Received, startReceiver } from './receiver';

export const XXL_TOKEN = 'the-token-of-the-executors';

type Answer = (body: any, request: Received) => unknown;

/** Posts as an executor does, and returns the reply's body. */
export async function tell(centre: string, path: string, body: unknown, headers: Record<string, string> = {}) {
  const response = await fetch(`${centre}/api/${path}`, {
    method: 'POST',
    headers: Object.keys(headers).length > 0 ? headers : { 'XXL-JOB-ACCESS-TOKEN': XXL_TOKEN },
    body: JSON.stringify(body),
  });
  return (await response.json()) as { code: number; msg: string | null };
}

export function registration(address: string, app = 'shop') {
  return { registryGroup: 'EXECUTOR', registryKey: app, registryValue: address };
}

/** It accepts every run and is never idle. An answer that returns nothing leaves the reply to itself. */
export async function startFakeExecutor(answers: Record<string, Answer> = {}) {
  const usual: Record<string, Answer> = { idleBeat: () => ({ code: 500 }) };
  const receiver = await startReceiver((request) => {
    const name = request.path.split('/').at(-1)!;
    const reply = (answers[name] ?? usual[name] ?? (() => ({ code: 200 })))(JSON.parse(request.body), request);
    if (reply) request.response.setHeader('content-type', 'text/html').end(JSON.stringify(reply));
  });
  const calls = (name: string) =>
    receiver.requests.filter(({ path }) => path.endsWith(`/${name}`)).map(({ body }) => JSON.parse(body));
  return {
    ...receiver,
    calls,
    register: (centre: string) => tell(centre, 'registry', registration(`${receiver.url}/`)),
  };
}
