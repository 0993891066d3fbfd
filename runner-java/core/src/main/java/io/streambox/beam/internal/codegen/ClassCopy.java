package io.streambox.beam.internal.codegen;

import com.google.common.base.Suppliers;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Constructor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A separately loaded copy of a class, which is called its template.
 *
 * <p>The JIT keeps one type profile for each call site of a class. If all steps shared a class, its
 * calls to the user's function and to the next step would see many types and stay virtual. In a
 * copy that serves one step they see one type each, and a whole stage inlines into one loop.
 *
 * <p>A template is a top-level class with one constructor. It may not have lambdas or nested
 * classes, or name itself in a field or method signature, because the copy is a hidden class and
 * cannot be named.
 */
public final class ClassCopy<T> {
  private final Class<T> supertype;

  /**
   * The copy is made when it is first needed, since a subtask on a Flink cluster translates the
   * whole pipeline but runs few of its steps.
   */
  private final Supplier<Constructor<?>> constructor;

  public ClassCopy(Class<T> supertype, Class<? extends T> template) {
    this.supertype = supertype;
    this.constructor = Suppliers.memoize(() -> constructorOf(copy(template)));
  }

  public T newInstance(@Nullable Object... arguments) {
    try {
      return supertype.cast(constructor.get().newInstance(arguments));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Could not instantiate " + constructor.get(), e);
    }
  }

  private static Constructor<?> constructorOf(Class<?> type) {
    Constructor<?> only = type.getDeclaredConstructors()[0];
    // The constructor must be made accessible, because a template is package-private.
    only.setAccessible(true);
    return only;
  }

  private static Class<?> copy(Class<?> template) {
    try (InputStream in = template.getResourceAsStream(template.getSimpleName() + ".class")) {
      // A class loader may hide its class files. The shared template is then slower, but still
      // correct.
      return in == null
          ? template
          : MethodHandles.privateLookupIn(template, MethodHandles.lookup())
              .defineHiddenClass(in.readAllBytes(), true)
              .lookupClass();
    } catch (IOException | IllegalAccessException e) {
      throw new IllegalStateException("Could not copy " + template, e);
    }
  }
}
