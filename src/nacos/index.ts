import type { Coordination, Coordinator, WorkerHost } from '../worker/coordinator';
import { NacosCoordination } from './coordination';
import { checkNacosOptions, nacosName, type NacosOptions } from './options';
import { checkSupported } from './supported';

export type { NacosOptions };

/** For a worker's `coordinator`: the app's instances agree through Nacos on who runs the tasks, with no server. */
export function nacos(options: NacosOptions): Coordinator {
  const checked = checkNacosOptions(options);
  return {
    start(host: WorkerHost): Coordination {
      checkSupported(host);
      const name = nacosName(host.app);
      return new NacosCoordination(host, { ...checked, service: checked.service ?? name }, name);
    },
  };
}
