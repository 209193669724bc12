import { cases } from '../record.js';

export default [cases('Identity', (d) => ({ input: d.real() }))];
