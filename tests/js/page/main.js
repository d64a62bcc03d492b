import * as body from "offhours-client/browser";
import { bagOfWords, play } from "../play.js";

window.play = (given) => play(body, body.createOramaMemory(bagOfWords), given);
