package io.streambox.tests.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.Predicate;

/** A client of a job page. It writes HTTP itself, to send headers that Java's client will not. */
public final class Page {
  public record Answer(int status, String body) {
    public JsonNode json() throws IOException {
      return new ObjectMapper().readTree(body);
    }
  }

  public final int port;

  /** Chooses a port for the page that is free now. */
  public Page() throws IOException {
    try (ServerSocket freePort = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      port = freePort.getLocalPort();
    }
  }

  public String flag() {
    return "--streamboxUiPort=" + port;
  }

  /** {@code request} is like {@code GET /}. */
  public Answer send(String request, String body, String... headers) throws IOException {
    StringBuilder text = new StringBuilder(request + " HTTP/1.0\r\n");
    for (String header : headers) {
      text.append(header).append("\r\n");
    }
    if (text.indexOf("Host:") < 0) {
      text.append("Host: localhost:" + port + "\r\n");
    }
    text.append("Content-Length: " + body.getBytes(UTF_8).length + "\r\n\r\n").append(body);
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.getOutputStream().write(text.toString().getBytes(UTF_8));
      String[] parts =
          new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2);
      return new Answer(Integer.parseInt(parts[0].split(" ", 3)[1]), parts[1]);
    }
  }

  /** Returns the job's status once it is as wanted. The test's own timeout bounds the wait. */
  public JsonNode await(int job, Predicate<JsonNode> isWanted)
      throws IOException, InterruptedException {
    for (; ; Thread.sleep(20)) {
      Answer answer = send("GET /api/jobs/" + job, "");
      if (answer.status() == 200 && isWanted.test(answer.json())) {
        return answer.json();
      }
    }
  }
}
