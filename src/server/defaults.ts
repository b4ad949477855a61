export const DEFAULTS = { database: 'sqlite:belfry-data/belfry.db', host: '127.0.0.1', port: 7300 } as const;
