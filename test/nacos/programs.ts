// Whole programs in Nacos mode. They are declared from a file that has a server up, to spare the boot of another.
import { expect, onTestFinished, test } from 'vitest';
import { buildExample } from '../../scripts/examples';
import { CLOSED, compileNestApp, DRAINED, NEST_VERSIONS, startNestApp } from '../nestjs/project';
import { startProgram, userEnvironment } from '../support/programs';
import { createScratch } from '../support/scratch';

export function testPrograms(address: () => string): void {
  test('examples/nacos runs its tasks, and ends on SIGTERM', async () => {
    const env = userEnvironment({ NACOS_ADDRESS: address() });
    const app = startProgram(process.execPath, [buildExample('nacos')], { env });
    for (const pattern of [/This instance leads/, /Expired the orders/, /part 1 of 2/, /part 2 of 2/])
      await app.printed(pattern);
    app.child.kill('SIGTERM');
    expect([0, 'SIGTERM']).toContain(await app.ended);
  });

  test.each(NEST_VERSIONS)('Nest %s runs a task, and drains before providers close', async (major, nest) => {
    const scratch = createScratch('nest');
    onTestFinished(scratch.remove);
    await compileNestApp(scratch.path, major, nest);
    const app = startNestApp(scratch.path, 'nacos', { APP: `shop-${major}`, NACOS_ADDRESS: address() });
    await app.printed(/going/);
    app.child.kill('SIGTERM');
    expect(await app.ended).toBe('SIGTERM');
    expect(app.output().trim().split('\n')).toEqual([...DRAINED, ...CLOSED]);
  });
}
