import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { Presets, SingleBar } from 'cli-progress';
import pRetry, { AbortError } from 'p-retry';
import { EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import { TapeflowError } from '../base/errors.js';

const RETRIES = 4;
const STALL_MS = 60_000;
const MEGABYTE = 1e6;
const TRANSIENT_STATUS = new Set([408, 429, 500, 502, 503, 504]);

async function attempt(url: string, path: string, dispatcher: Dispatcher): Promise<void> {
  const limits = { maxRedirections: 5, headersTimeout: STALL_MS, bodyTimeout: STALL_MS };
  const { statusCode, headers, body } = await request(url, { dispatcher, ...limits });
  if (statusCode !== 200) {
    await body.dump();
    const error = new Error(`the server answered with status ${statusCode}`);
    throw TRANSIENT_STATUS.has(statusCode) ? error : new AbortError(error);
  }
  const size = Number(headers['content-length'] ?? 0);
  const bar = new SingleBar(
    {
      format: size > 0 ? '{bar} {percentage}% | {value} of {total} MB' : '{value} MB',
      formatValue: (value, _, kind) => (kind === 'percentage' ? value : (value / MEGABYTE).toFixed(1)).toString(),
      noTTYOutput: true,
      notTTYSchedule: 5000,
    },
    Presets.legacy,
  );
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      bar.increment(chunk.length);
      yield chunk;
    }
  }
  bar.start(size, 0);
  try {
    await pipeline(counted, createWriteStream(path));
  } finally {
    bar.stop();
  }
}

/** Saves a URL to a file, through the proxy that the environment names, with a progress bar on stderr. */
export async function download(url: string, path: string, log: (line: string) => void): Promise<void> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    await pRetry(() => attempt(url, path, dispatcher), {
      retries: RETRIES,
      minTimeout: 500,
      onFailedAttempt: ({ message, retriesLeft }) => {
        if (retriesLeft > 0) log(`The download failed (${message}). Trying again.`);
      },
    });
  } catch (cause) {
    throw new TapeflowError(
      'INSTALL',
      `Could not download ${url}: ${(cause as Error).message}. Behind a proxy, set HTTPS_PROXY. ` +
        'Or fetch the file by other means and run: npx tapeflow install --from FILE',
      { cause },
    );
  } finally {
    await dispatcher.destroy();
  }
}
