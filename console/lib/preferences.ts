// Read once, so that words and formats are plain constants. A change reloads the page.

interface Preferences {
  language: 'en' | 'zh';
  zone: 'local' | 'utc';
}

const key = (name: keyof Preferences): string => `belfry.${name}`;

export const language: Preferences['language'] = (
  localStorage.getItem(key('language')) ?? navigator.language
).startsWith('zh')
  ? 'zh'
  : 'en';
export const locale = language === 'zh' ? 'zh-CN' : 'en';

export const zone: Preferences['zone'] = localStorage.getItem(key('zone')) === 'utc' ? 'utc' : 'local';
export const localTimeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const timeZone = zone === 'utc' ? 'UTC' : localTimeZone;

export function prefer<Name extends keyof Preferences>(name: Name, value: Preferences[Name]): void {
  localStorage.setItem(key(name), value);
  location.reload();
}
