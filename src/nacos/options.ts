import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { checkTimeZone } from '../schedule/zone';
import { checkOptions, type OptionChecks } from '../task/check-options';
import { checkName, checkText, isRecord, show, wholeNumber } from '../task/check-values';

const DEFAULT_PORT = 8848;
const GRPC_PORT_OFFSET = 1000;

export interface NacosOptions {
  /** `host:port` of Nacos's HTTP port, or a list. gRPC is 1000 ports higher. A scheme and context path may be added. */
  address: string | string[];
  /** The namespace's id, not its name. Default `public`. */
  namespace?: string;
  /** For the service and the records. Default `DEFAULT_GROUP`. */
  group?: string;
  /** Default `belfry.<app>`. */
  service?: string;
  /** What this instance is listed as; nothing connects to it. Default: this end of the connection to Nacos. */
  ip?: string;
  port?: number;
  username?: string;
  password?: string;
  /** True, or options for `tls.connect` such as `ca`. An `https://` address implies it. */
  tls?: boolean | ConnectionOptions;
  /** The app's default time zone. Default: the one stored in Nacos, which at first is the host's. */
  timeZone?: string;
}

export interface Endpoint {
  /** `host:port`, for messages. */
  name: string;
  httpUrl: string;
  grpcUrl: string;
  tls: ConnectionOptions | undefined;
}

export interface Settings extends Pick<NacosOptions, 'ip' | 'port' | 'username' | 'password' | 'timeZone'> {
  endpoints: Endpoint[];
  /** Empty for `public`: the spelling that the config calls of both Nacos 2 and 3 understand. */
  namespace: string;
  group: string;
  service: string;
}

const CHECKS: OptionChecks<NacosOptions> = {
  address: checkAddresses,
  namespace: (value) => (value === '' ? '' : checkPattern(value, 64, /^[\w-]+$/, 'letters, digits, "-" and "_"')),
  group: (value) => checkPattern(value, 128, /^[\w.:-]+$/, 'letters, digits and "-_.:"'),
  service: (value) => checkPattern(value, 512, /^(?!@|.*@@)[!-~]+$/, 'ASCII with no space, "@@" or leading "@"'),
  ip(value) {
    if (typeof value === 'string' && isIP(value)) return value;
    throw new Error(`must be an IP address, not ${show(value)}`);
  },
  port: wholeNumber(1, 65_535),
  username: (value) => checkName(value, 256),
  password(value) {
    if (typeof value === 'string') return value;
    throw new Error('must be a string');
  },
  tls(value) {
    if (typeof value === 'boolean' || isRecord(value)) return value;
    throw new Error('must be true, false or options such as { ca }');
  },
  timeZone: (value) => checkTimeZone(checkText(value, 128)),
};

const ALIASES = { serverAddr: 'address', serverList: 'address', url: 'address', groupName: 'group' };

function fail(option: string, problem: string): Error {
  return new TypeError(`nacos(): ${option}: ${problem}`);
}

/** The service's default needs the app, which is known only once the worker starts. */
export function checkNacosOptions(input: NacosOptions): Omit<Settings, 'service'> & { service?: string } {
  if (!isRecord(input)) throw new TypeError(`nacos() takes options such as { address: '127.0.0.1:8848' }`);
  const aliases = { ...ALIASES, serviceName: 'service', namespaceId: 'namespace', ssl: 'tls' };
  const { address, namespace = '', group = 'DEFAULT_GROUP', tls, ...rest } = checkOptions(input, CHECKS, aliases, fail);
  if (address === undefined) throw fail('address', `is required, such as '127.0.0.1:8848'`);
  if ((rest.username === undefined) !== (rest.password === undefined)) {
    throw fail('username and password', 'give both or neither');
  }
  const endpoints = [address].flat().map((text) => endpointOf(text, tls));
  return { ...rest, endpoints, group, namespace: namespace === 'public' ? '' : namespace };
}

/** The app's name in the characters that Nacos allows. Distinct apps stay distinct. */
export function nacosName(app: string): string {
  const escape = (char: string): string => `:${char.codePointAt(0)!.toString(36)}:`;
  const name = `belfry.${app.replaceAll(/[^\w.-]/gu, escape)}`;
  if (name.length > 230) throw new TypeError(`app: ${show(app)} is too long for a name in Nacos; shorten it`);
  return name;
}

function checkPattern(value: unknown, maxLength: number, pattern: RegExp, allowed: string): string {
  const text = checkName(value, maxLength);
  if (!pattern.test(text)) throw new Error(`Nacos allows only ${allowed}, not ${show(text)}`);
  return text;
}

function checkAddresses(value: unknown): string[] {
  const lists = [value].flat().map((text) => checkText(text, 4096));
  const addresses = lists.flatMap((list) => list.split(/[,;\s]+/)).filter(Boolean);
  if (addresses.length === 0) throw new Error(`names no server; write one such as '127.0.0.1:8848'`);
  return addresses;
}

function endpointOf(address: string, tls: NacosOptions['tls']): Endpoint {
  // The address is not quoted: it holds a password.
  if (address.includes('@')) throw fail('address', 'must not hold a login; use username and password');
  const [, scheme = tls ? 'https' : 'http', rest] = /^(?:(\w+):\/\/)?(.*)$/.exec(address)!;
  // Under a scheme that URL does not know, it keeps ports 80 and 443.
  const url = URL.parse(`nacos://${rest}`);
  const port = Number(url?.port || DEFAULT_PORT);
  if (!url?.hostname || !/^https?$/i.test(scheme) || port < 1 || port + GRPC_PORT_OFFSET > 65_535) {
    throw fail('address', `${show(address)} is not a host and port such as '127.0.0.1:8848'`);
  }
  const https = scheme.toLowerCase() === 'https';
  const path = url.pathname.replace(/\/+$/, '') || '/nacos';
  return {
    name: `${url.hostname}:${port}`,
    httpUrl: `${https ? 'https' : 'http'}://${url.hostname}:${port}${path}`,
    grpcUrl: `${(tls ?? https) ? 'https' : 'http'}://${url.hostname}:${port + GRPC_PORT_OFFSET}`,
    tls: typeof tls === 'object' ? tls : undefined,
  };
}
