import type { ReactNode } from 'react';

/** A fact without a value is left out. */
export function Facts({ facts }: { facts: [label: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value != null && value !== false)
        .map(([label, value]) => (
          <div key={label} className="wrap">
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
