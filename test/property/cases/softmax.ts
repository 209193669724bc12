import { cases } from '../record.js';

export default cases('Softmax LogSoftmax', (d) => ({ logits: d.real(d.shape(1)) }));
