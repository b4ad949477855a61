import { useSearchParams } from 'react-router';

export type Filters<Name extends string> = Record<Name, string>;

/** Filters live in the URL, so that a view can be shared. One that is not set is ''. */
export function useFilters<Name extends string>(
  ...names: Name[]
): [Filters<Name>, (changes: Partial<Filters<Name>>) => void] {
  const [search, setSearch] = useSearchParams();
  const filters = Object.fromEntries(names.map((name) => [name, search.get(name) ?? ''])) as Filters<Name>;

  function change(changes: Partial<Filters<Name>>): void {
    // From the address bar, since `search` lags behind a change made a moment ago.
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries<string | undefined>(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setSearch(next, { replace: true });
  }
  return [filters, change];
}

export function anySet(filters: Filters<string>): boolean {
  return Object.values(filters).some(Boolean);
}
