import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import { mapPaced } from '../engine/pace';
import type { Page } from '../protocol/api';

/** For pages of large items, which Fastify would check and write in one go while due runs wait. */
export async function sendPage<Item>(reply: FastifyReply, schema: z.ZodType<Item>, page: Page<Item>): Promise<never> {
  const items = await mapPaced(page.items, (item) => JSON.stringify(schema.parse(item)));
  const body = `{"items":[${items.join()}],"nextCursor":${JSON.stringify(page.nextCursor)}}`;
  return reply.type('application/json; charset=utf-8').send(body) as never;
}
