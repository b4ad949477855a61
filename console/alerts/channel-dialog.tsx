import { Checkbox, MultiSelect, NativeSelect, PasswordInput, TagsInput, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { ChannelInput, ChannelType, ChannelView, IncidentKind } from '../../src/protocol/alerts';
import { language } from '../lib/preferences';
import { create, path, send } from '../lib/request';
import { LANGUAGES } from '../lib/translated';
import { AppsInput } from '../ui/apps-input';
import { type Form, FormDialog } from '../ui/dialog';
import { choices } from '../ui/filters';
import { common } from '../ui/words';
import { t } from './words';

const TYPES: Record<ChannelType, { example: string; secret?: 'required' | 'optional' }> = {
  webhook: { example: 'https://example.com/hooks/belfry', secret: 'required' },
  email: { example: 'smtps://user:password@smtp.example.com:465' },
  slack: { example: 'https://hooks.slack.com/services/…' },
  dingtalk: { example: 'https://oapi.dingtalk.com/robot/send?access_token=…', secret: 'optional' },
  feishu: { example: 'https://open.feishu.cn/open-apis/bot/v2/hook/…', secret: 'optional' },
  wecom: { example: 'https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=…' },
};

export function ChannelDialog({ channel }: { channel?: ChannelView }): ReactNode {
  const [type, setType] = useState(channel?.type ?? 'webhook');
  const { example, secret } = TYPES[type];

  function save(form: Form): Promise<unknown> {
    const input: ChannelInput = {
      type,
      url: form.text('url').trim() || undefined,
      secret: form.text('removeSecret') ? null : form.text('secret') || undefined,
      ...(type === 'email' && { from: form.text('from').trim(), to: form.list('to') ?? [] }),
      apps: form.list('apps'),
      kinds: form.list('kinds') as IncidentKind[] | null,
      language: form.text('language') as ChannelView['language'],
      enabled: form.text('enabled') !== '',
    };
    return channel
      ? send('PUT', path`/channels/${channel.name}`, input)
      : create(path`/channels/${form.text('name').trim()}`, input);
  }

  return (
    <FormDialog title={channel?.name ?? t.newChannel} onSubmit={save}>
      {!channel && <TextInput name="name" label={common.name} required data-autofocus />}
      <NativeSelect
        label={t.type}
        data={choices(t.types)}
        disabled={!!channel}
        value={type}
        onChange={({ target }) => setType(target.value as ChannelType)}
      />
      <TextInput
        name="url"
        label={t.url}
        placeholder={example}
        description={channel && t.keep}
        required={!channel}
        autoComplete="off"
        spellCheck={false}
      />
      {secret && (
        <PasswordInput
          name="secret"
          label={t.secret}
          description={channel?.hasSecret && t.keep}
          required={secret === 'required' && !channel}
          autoComplete="new-password"
        />
      )}
      {secret === 'optional' && channel?.hasSecret && <Checkbox name="removeSecret" label={t.removeSecret} />}
      {type === 'email' && (
        <>
          <TextInput name="from" label={t.from} required defaultValue={channel?.from ?? ''} />
          <TagsInput name="to" label={t.to} defaultValue={channel?.to} />
        </>
      )}
      <AppsInput apps={channel?.apps} description={t.appsHint} />
      <MultiSelect
        name="kinds"
        label={t.kindsLabel}
        description={t.kindsHint}
        data={choices(t.kinds)}
        defaultValue={channel?.kinds ?? []}
      />
      <NativeSelect
        name="language"
        label={t.language}
        data={choices(LANGUAGES)}
        defaultValue={channel?.language ?? language}
      />
      <Checkbox name="enabled" label={t.enabled} defaultChecked={channel?.enabled ?? true} />
    </FormDialog>
  );
}
