// A back end in Node.js that streams its model's text through /v1/stream. It needs no package.
//
//   guardrail serve
//   node examples/stream_client.mjs      (Node.js 20 needs --experimental-websocket)
//
// The chunks stand in for a model that writes a tenfold dose. The source is invented, and is not
// clinical advice.

const source =
  "Meloxicam is a non-steroidal anti-inflammatory drug. " +
  "In cats, the maintenance dose of meloxicam is 0.05 mg/kg orally once daily.";
const chunks = [
  "Meloxicam is a non-steroidal ", "anti-inflammatory drug [1]. ",
  "The maintenance dose is 0.", "5 mg/kg orally once daily [1].",
];

const token = process.env.GUARDRAIL_TOKEN; // one of serve.tokens, if any are set
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const socket = new WebSocket("ws://localhost:8484/v1/stream", { headers });

const id = crypto.randomUUID();
let seq = 0, done = false;
const send = (type, fields) => socket.send(JSON.stringify({ type, id, seq: seq++, ...fields }));

socket.onopen = async () => {
  send("start", { question: "What is the maintenance dose of meloxicam for a cat?", sources: [source] });
  for await (const text of chunks) {
    if (done) return; // blocked: stop the model
    send("delta", { text });
  }
  send("end");
};

socket.onmessage = ({ data }) => {
  const event = JSON.parse(data);
  if (event.type === "segment") process.stdout.write(event.text);
  if (event.type === "error") console.error(event.message);
  if (event.type === "done") {
    done = true;
    console.log(`\n[${event.action}] ${event.message}`);
    socket.close();
  }
};

// With no `done`, the answer is blocked.
socket.onerror = socket.onclose = () => {
  if (done) return;
  console.error("The connection to `guardrail serve` failed.");
  process.exit(1);
};
