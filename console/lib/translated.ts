import { language } from './preferences';

export const LANGUAGES = { en: 'English', zh: '简体中文' };

/** The words in the reader's language. The Chinese must have exactly the English one's shape, or it does not compile. */
export function translated<Words>(english: Words, chinese: NoInfer<Words>): Words {
  return language === 'zh' ? chinese : english;
}

/** For English nouns that take an s. */
export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
